package source

// Trust says whose commits count, and how upkeep signs its own.
type Trust struct{}
