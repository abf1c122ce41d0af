package dev.hindsight.benchmarks;

import java.util.OptionalLong;

/** What one contender did in one round. */
record Measurement(double changesPerSecond, OptionalLong peakResidentBytes, Footprint stored) {}
