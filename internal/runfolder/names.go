package runfolder

import (
	"slices"
	"strings"
)

// Writes reports whether a run or a phase may write a file of that name in its folder, beside its report.
func Writes(name string) bool {
	own := []string{experimentFile, metricsFile, summaryFile, phaseFile, logFile, ModelFile, StartFile, checkpointFile, previousFile, lockFile}
	return slices.Contains(own, strings.TrimSuffix(name, draftSuffix))
}
