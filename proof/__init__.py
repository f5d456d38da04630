"""The fault campaign: real nodes, real faults, and a count made from the outside."""
