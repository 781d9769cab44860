"""What the user states: scenarios, ranges, dists, rates, cache rules, plans and the ledger's columns."""
