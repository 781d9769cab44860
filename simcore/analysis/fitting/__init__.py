"""From a ledger to a scenario that behaves like it."""
