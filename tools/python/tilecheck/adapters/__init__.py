"""What each library needs to run on the simulated device. `tilecheck.device` imports one when its library is."""
