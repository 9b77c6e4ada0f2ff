// Clang includes this cuRAND header in every CUDA file, and needs nothing from it. This empty one is searched last,
// so it serves only toolkits that were installed without cuRAND.
