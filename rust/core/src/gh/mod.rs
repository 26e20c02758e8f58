//! Gromov–Hausdorff distances.
