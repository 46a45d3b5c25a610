"""Where the work runs: the device, the other ranks and the scheduler."""
