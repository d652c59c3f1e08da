package helm

import (
	"maps"
	"slices"
	"text/template"
	"time"
)

// steady has the functions that would depend on the machine's time zone or clock, or on a map's order.
func steady(now func() time.Time) template.FuncMap {
	inZone := func(layout string, date any, zone string) string {
		switch date.(type) {
		case time.Time, *time.Time, int, int32, int64:
		default:
			date = now()
		}
		if zone == "Local" {
			zone = "UTC"
		}
		return stock["dateInZone"].(func(string, any, string) string)(layout, date, zone)
	}
	return template.FuncMap{
		"now": now, "dateInZone": inZone, "date_in_zone": inZone,
		"date":           func(layout string, date any) string { return inZone(layout, date, "UTC") },
		"htmlDate":       func(date any) string { return inZone(time.DateOnly, date, "UTC") },
		"htmlDateInZone": func(date any, zone string) string { return inZone(time.DateOnly, date, zone) },
		"mustToDate":     func(layout, text string) (time.Time, error) { return time.ParseInLocation(layout, text, time.UTC) },
		"toDate": func(layout, text string) time.Time {
			date, _ := time.ParseInLocation(layout, text, time.UTC)
			return date
		},
		"keys": func(dicts ...map[string]any) []string {
			keys := []string{}
			for _, dict := range dicts {
				keys = append(keys, slices.Sorted(maps.Keys(dict))...)
			}
			return keys
		},
		"values": func(dict map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dict)) {
				values = append(values, dict[key])
			}
			return values
		},
	}
}
