package dev.hindsight.undo.report;

import dev.hindsight.undo.Plan;

/** Everything of which a {@link Plan} has only the first few. It holds as long as its draft. */
public record WholePlan(
    Listing<RowListing.Entry> rows,
    Listing<Plan.Conflict> conflicts,
    Listing<Plan.Transaction> transactions) {}
