"""What the Python suites share: the daemon, a real Hadoop federation and the simulator."""
