"""Reading a robot's model, and putting it in a scene with props."""
