"""Tasks on MuJoCo, and the back end that steps them."""
