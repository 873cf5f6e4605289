"""Solves a Laplacian on a square with three of PETSc's solvers, and checks the known solution."""
from petsc4py import PETSc

SIDE = 300

matrix = PETSc.Mat().createAIJ((SIDE * SIDE, SIDE * SIDE), nnz=5)
for row in range(*matrix.getOwnershipRange()):
    y, x = divmod(row, SIDE)
    near = [row + step for step, is_inside in ((-SIDE, y > 0), (-1, x > 0), (1, x < SIDE - 1), (SIDE, y < SIDE - 1)) if is_inside]
    matrix.setValues([row], [row, *near], [4.0] + [-1.0] * len(near))
matrix.assemble()
known, load = matrix.createVecs()
known.set(1.0)
matrix.mult(known, load)

for name in "gamg", "hypre", "mumps":
    solver, solution = PETSc.KSP().create(), known.duplicate()
    solver.setOperators(matrix)
    solver.setTolerances(rtol=1e-11)
    solver.getPC().setType("lu" if name == "mumps" else name)
    if name == "mumps":
        solver.getPC().setFactorSolverType(name)
    solver.solve(load, solution)
    if (solution - known).norm(PETSc.NormType.INFINITY) < 1e-6:
        PETSc.Sys.Print(f"{name} solved it")
