PROTOTYPES = {
    "triangular_create": "handle int int *handle",
    "triangular_destroy": "pointer",
    "triangular_operator": "handle -> handle",
}
