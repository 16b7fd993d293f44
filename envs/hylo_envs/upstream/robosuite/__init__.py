"""robosuite, and the base that LIBERO and RoboCasa share with it."""
