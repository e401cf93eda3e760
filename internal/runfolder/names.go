package runfolder

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// EdgeFile returns the name of the copy of a run's file of edges, counted from 0.
func EdgeFile(i int) string { return fmt.Sprintf("edges-%d.csv", i+1) }

var edgeFile = regexp.MustCompile(`^edges-\d+\.csv$`)

// Writes reports whether a run or a phase may write a file of that name in its folder, beside its report.
func Writes(name string) bool {
	own := []string{experimentFile, metricsFile, summaryFile, phaseFile, logFile, ModelFile, StartFile, checkpointFile, previousFile, lockFile}
	name = strings.TrimSuffix(name, draftSuffix)
	return slices.Contains(own, name) || edgeFile.MatchString(name)
}
