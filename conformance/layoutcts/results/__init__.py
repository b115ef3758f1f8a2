"""Records, the results folder, waivers and the verdict."""
