"""Small laminar flows, each in a channel whose ends are coupled or whose mesh changes."""

import math

from foam_case import Case

STEPS = 6
TIGHT = "tolerance 1e-12; relTol 0;"

CONTROLS = f"""
startFrom startTime; startTime 0; stopAt endTime; endTime {STEPS / 100}; deltaT 0.01;
writeControl timeStep; writeInterval {STEPS};
"""
SCHEMES = """
ddtSchemes { default Euler; }
gradSchemes { default Gauss linear; }
divSchemes { default Gauss linear; }
laplacianSchemes { default Gauss linear corrected; }
interpolationSchemes { default linear; }
snGradSchemes { default corrected; }
"""
SOLUTION = f"""
solvers {{
  "(p|pcorr|cellMotionU)(Final)?" {{ solver GAMG; smoother DICGaussSeidel; {TIGHT} }}
  "U(Final)?" {{ solver GAMG; smoother DILU; {TIGHT} }}
}}
PIMPLE {{ nCorrectors 2; pRefPoint (0.03 0.06 0.03); pRefValue 0; }}
"""
# The floor's and the lid's points at the left end, in the middle and at the right end.
BUMP = [(0, 0), (0.8, 0.3), (2, 0)], [(0, 1), (1, 1), (2, 1)]
SECTOR = [
    [(radius * math.sin(angle), radius * math.cos(angle)) for angle in (-0.5, -0.1, 0.5)]
    for radius in (1, 2)
]


def mesh(outline, ends, layers):
    floor, lid = outline
    points = " ".join(f"({x!r} {y!r} {z})" for z in (0, 0.1 * layers) for x, y in floor + lid)
    cells = f"(6 8 {layers}) simpleGrading (1 1 1)"
    return f"""
vertices ({points});
blocks (hex (0 1 4 3 6 7 10 9) {cells} hex (1 2 5 4 7 8 11 10) {cells});
defaultPatch {{ name sides; type {"empty" if layers == 1 else "wall"}; }}
boundary (
  left {{ {ends} neighbourPatch right; faces ((0 6 9 3)); }}
  right {{ {ends} neighbourPatch left; faces ((2 5 11 8)); }}
  floor {{ type wall; faces ((0 1 7 6) (1 2 8 7)); }}
  lid {{ type wall; faces ((3 9 10 4) (4 10 11 5)); }}
);"""


def write_field(case, name, kind, dimensions, walls, particular=""):
    zero = "0" if kind == "volScalarField" else "(0 0 0)"
    text = f"""
dimensions [{dimensions} 0 0 0 0]; internalField uniform {zero};
boundaryField {{
  #includeEtc "caseDicts/setConstraintTypes"
  wall {{ type {walls}; value uniform {zero}; }}
  {particular}
}}"""
    case.write(f"0/{name}", text, kind)


def channel(folder, outline=BUMP, ends="type cyclic;", layers=1, lid=None, pressure=""):
    case = Case(folder, "pimpleFoam")
    case.write("system/controlDict", CONTROLS)
    case.write("system/fvSchemes", SCHEMES)
    case.write("system/fvSolution", SOLUTION)
    case.write("system/blockMeshDict", mesh(outline, ends, layers))
    case.write("constant/transportProperties", "transportModel Newtonian; nu 0.5;")
    case.write("constant/turbulenceProperties", "simulationType laminar;")
    lid = lid or "type fixedValue; value uniform (1 0 0);"
    write_field(case, "U", "volVectorField", "0 1 -1", "movingWallVelocity", f"lid {{ {lid} }}")
    write_field(case, "p", "volScalarField", "0 2 -2", "zeroGradient", pressure)
    return case


def rotational(folder):
    axis = "rotationAxis (0 0 1); rotationCentre (0 0 0);"
    lid = "type rotatingWallVelocity; origin (0 0 0); axis (0 0 1); omega 1;"
    case = channel(folder, SECTOR, f"type cyclic; transform rotational; {axis}", lid=lid)
    case.amend("system/fvSolution", "PIMPLE { pRefPoint (0.1 1.5 0.05); }")
    return case


def jump(folder):
    condition = "type fixedJump; patchType cyclic; jump uniform -3; value uniform 0;"
    return channel(folder, pressure=f"left {{ {condition} }} right {{ {condition} }}")


def interpolated(folder):
    return channel(
        folder, ends="type cyclicAMI; transform translational; separationVector (2 0 0);"
    )


def moving(folder):
    """The floor slides under the cells, which follow it."""
    case = channel(folder, outline=([(0, 0), (0.8, 0), (2, 0)], BUMP[1]))
    motion = "motionSolverLibs (fvMotionSolvers); motionSolver velocityLaplacian;"
    text = f"dynamicFvMesh dynamicMotionSolverFvMesh; {motion} diffusivity uniform;"
    case.write("constant/dynamicMeshDict", text)
    floor = "floor { type fixedValue; value uniform (2 0 0); }"
    write_field(case, "pointMotionU", "pointVectorField", "0 1 -1", "fixedValue", floor)
    return case


def refining(folder):
    """Every second step splits the cells where the pressure is high."""
    case = channel(folder, ends="type wall;", layers=2)
    text = """
dynamicFvMesh dynamicRefineFvMesh; refineInterval 2; field p; lowerRefineLevel 0.01;
upperRefineLevel 1e9; unrefineLevel -1e9; nBufferLayers 1; maxRefinement 2; maxCells 3000;
correctFluxes ((phi none) (phi_0 none)); dumpLevel no;"""
    case.write("constant/dynamicMeshDict", text)
    return case
