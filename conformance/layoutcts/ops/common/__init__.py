"""What the operations' oracles and sweeps are built from."""
