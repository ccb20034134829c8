package main

func spinInt8(turns int)
func spinFloat(turns int)
