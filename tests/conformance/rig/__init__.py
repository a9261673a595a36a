"""What stands in for the machines of a cluster."""
