package bus

// The chores.
const (
	Embed  = "embed"
	Group  = "group"
	Merge  = "merge"
	Rework = "rework" // bringing documents in line with their collection's changed settings
)
