"""What a deployment would destroy, and whether that was asked for."""
