package dataset

import (
	"math"
	"strings"
	"testing"

	"github.com/settle-sim/settle/internal/table"
)

// An amount is within range, and has the sign that its text shows. A date has a finite time in each order that fits it.
func FuzzAmountsAndDates(f *testing.F) {
	for _, text := range []string{
		"$2,639.78", "1.05%", "10.77K", "(0.012)", "-$5", "$ (5.00)", "1.234,50\u00a0€", "12,5 %", "EUR 7", "0.25-",
		"2024-01-30", "30.1.24 12:05", "2024-02-01T12:30:00Z", "Mon, 5 Feb 2024 1:05 pm", "Jan-99", "20240130T1200Z", "9:30",
		"1-1-" + strings.Repeat("9", 400),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		amount, ok := new(table.Table).Amount(text)
		if ok && (!(math.Abs(amount.Value) <= table.MaxNumber) || math.Signbit(amount.Value) != strings.ContainsAny(text, "-−(")) {
			t.Errorf("%q gave %v", text, amount)
		}
		parts := dateParts(text)
		for _, order := range dateOrders {
			if parts == nil || order.misfits(parts) {
				continue
			}
			if time := order.time(parts); math.IsNaN(time) || math.IsInf(time, 0) {
				t.Errorf("%q gave the time %v", text, time)
			}
		}
	})
}
