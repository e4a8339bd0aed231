"""Photos in; depth, point clouds and exported models out."""
