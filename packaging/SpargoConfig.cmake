# Gives Spargo::spargo for C and C++, and Spargo::fortran where the module was built. Both bring MPI.
include(CMakeFindDependencyMacro)
find_dependency(MPI)
get_filename_component(_spargo "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)

if(NOT TARGET Spargo::spargo)
  add_library(Spargo::spargo SHARED IMPORTED)
  set_target_properties(Spargo::spargo PROPERTIES
    IMPORTED_LOCATION "${_spargo}/lib/libspargo.so.@VERSION@"
    IMPORTED_SONAME "libspargo.so.@MAJOR@"
    INTERFACE_INCLUDE_DIRECTORIES "${_spargo}/include"
    INTERFACE_LINK_LIBRARIES
      "$<TARGET_NAME_IF_EXISTS:MPI::MPI_C>;$<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX>")
endif()

if(NOT TARGET Spargo::fortran AND TARGET MPI::MPI_Fortran AND EXISTS "${_spargo}/lib/libspargo_fortran.a")
  add_library(Spargo::fortran STATIC IMPORTED)
  set_target_properties(Spargo::fortran PROPERTIES
    IMPORTED_LOCATION "${_spargo}/lib/libspargo_fortran.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_spargo}/include/spargo/fortran"
    INTERFACE_LINK_LIBRARIES "Spargo::spargo;MPI::MPI_Fortran")
endif()
unset(_spargo)
