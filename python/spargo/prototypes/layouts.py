PROTOTYPES = {
    "layout_create": "handle int64 int *handle",
    "layout_create_from_count": "handle int64 int *handle",
    "layout_create_from_indices": "handle int64 array int *handle",
    "layout_destroy": "pointer",
    "layout_get_sizes": "handle *int64 *int64 *int",
    "layout_get_range": "handle *int64 *int64",
    "layout_to_global": "handle int64 pointer pointer",
    "layout_to_local": "handle int64 pointer pointer",
    "layout_find_owners": "handle int64 pointer pointer pointer",
    "layout_create_with_ghosts": "handle int64 array *handle",
    "layout_get_ghost_count": "handle *int64",
}
