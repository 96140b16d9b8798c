package main

import "time"

func cpu() time.Duration { panic("the benchmarks need Linux or macOS") }

func sleepUntil(t time.Time) { time.Sleep(time.Until(t)) }
