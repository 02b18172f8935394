"""What `clingate init` writes: a first plan, an example project and a workflow."""
