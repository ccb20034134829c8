//go:build !amd64

package main

// The row that calls these runs only on amd64.
var spinInt8, spinFloat func(turns int)
