"""The batch renderer: a rasteriser for the CPU that draws what MuJoCo's OpenGL does."""
