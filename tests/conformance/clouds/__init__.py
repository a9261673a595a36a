"""What stands in for each cloud."""
