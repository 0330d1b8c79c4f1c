"""What every request passes through: access, headers, limits, bodies and responses."""
