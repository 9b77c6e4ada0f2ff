mapsc_target_sources(smoothing PRIVATE smooth.cu OPTIONS --explain)
