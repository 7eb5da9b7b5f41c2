"""The long checks: many seeds of the fault simulation, its planted bugs, and the growth run."""
