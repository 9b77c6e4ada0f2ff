# mapsc_target_sources(<target> PRIVATE <source>... [OPTIONS <mapsc flag>...])
#
# Translates each source with the flags that nvcc would get for it, adds the result to the target, and links
# mapsc::runtime. Needs the targets mapsc::mapsc, mapsc::libruntime and mapsc::libcpu.
cmake_policy(VERSION 3.24)

set(MAPSC_TARGET cuda CACHE STRING "What runs the kernels of mapsc_target_sources: cuda or cpu")
set_property(CACHE MAPSC_TARGET PROPERTY STRINGS cuda cpu)
if(NOT MAPSC_TARGET MATCHES "^(cuda|cpu)$")
  message(FATAL_ERROR "MAPSC_TARGET is '${MAPSC_TARGET}'; set it to cuda or cpu")
endif()

function(_mapsc_add_runtime includeDirectory)
  add_library(mapsc::runtime INTERFACE IMPORTED GLOBAL)
  target_include_directories(mapsc::runtime INTERFACE "${includeDirectory}" ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_compile_features(mapsc::runtime INTERFACE cxx_std_17 cuda_std_17)
  target_link_libraries(mapsc::runtime INTERFACE mapsc::libruntime)
  if(MAPSC_TARGET STREQUAL "cpu")
    target_link_libraries(mapsc::runtime INTERFACE mapsc::libcpu)
  endif()
  file(GLOB_RECURSE headers "${includeDirectory}/maps/*.h")
  set_property(TARGET mapsc::runtime PROPERTY MAPSC_HEADERS ${headers})
endfunction()

function(mapsc_target_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "PRIVATE;OPTIONS")
  if(NOT TARGET "${target}" OR given_UNPARSED_ARGUMENTS OR NOT given_PRIVATE)
    message(FATAL_ERROR "call it as mapsc_target_sources(<target> PRIVATE <source>... [OPTIONS <mapsc flag>...]), "
                        "after the target is added")
  endif()
  if(NOT CMAKE_CUDA_COMPILER_LOADED)
    message(FATAL_ERROR "mapsc_target_sources needs the CUDA language; add CUDA to project()")
  endif()

  # These are properties, since target_link_libraries would force its keyword form on the target's other calls.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES mapsc::runtime)
  get_target_property(type ${target} TYPE)
  if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "$<LINK_ONLY:mapsc::runtime>")
  endif()

  # Rules must be in the target's directory, and its flags are final only at that directory's end.
  get_target_property(directory ${target} SOURCE_DIR)
  foreach(source IN LISTS given_PRIVATE)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [==[${directory}]==] CALL _mapsc_add_rule
                              ${target} [==[${source}]==] [==[${given_OPTIONS}]==])")
  endforeach()
endfunction()

# Writes what mapscWriteFlags.cmake reads. Only file(GENERATE) can evaluate a target's properties for one language.
function(_mapsc_record_flags target source file)
  set(content "")
  set(currentDirectories "")
  set(exportSymbol "")
  foreach(config IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
    string(TOUPPER "${config}" suffix)
    string(APPEND content "set(configFlags_${config} [==[${CMAKE_CUDA_FLAGS_${suffix}}]==])\n")
  endforeach()
  foreach(property IN ITEMS INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS COMPILE_FLAGS COMPILE_FEATURES
                            CUDA_STANDARD CUDA_SEPARABLE_COMPILATION)
    get_property(own SOURCE "${source}" PROPERTY ${property})
    string(APPEND content "set(target_${property} [==[$<TARGET_PROPERTY:${target},${property}>]==])\n"
                          "set(source_${property} [==[${own}]==])\n")
  endforeach()
  if(CMAKE_INCLUDE_CURRENT_DIR)
    set(currentDirectories "${CMAKE_CURRENT_BINARY_DIR};${CMAKE_CURRENT_SOURCE_DIR}")
  endif()
  get_target_property(type ${target} TYPE)
  if(type MATCHES "^(SHARED|MODULE)_LIBRARY$")
    get_target_property(exportSymbol ${target} DEFINE_SYMBOL)
    if(exportSymbol MATCHES "NOTFOUND$")
      string(MAKE_C_IDENTIFIER "${target}_EXPORTS" exportSymbol)
    endif()
  endif()
  string(APPEND content "set(commonFlags [==[${CMAKE_CUDA_FLAGS}]==])\n"
                        "set(configFlags \"\${configFlags_$<CONFIG>}\")\n"
                        "set(currentDirectories [==[${currentDirectories}]==])\n"
                        "set(exportSymbol [==[${exportSymbol}]==])\n")
  file(GENERATE OUTPUT "${file}" CONTENT "${content}" CONDITION "$<COMPILE_LANGUAGE:CUDA>" TARGET ${target})
endfunction()

function(_mapsc_add_rule target source options)
  # The hash keeps apart two sources of one name.
  cmake_path(GET source STEM LAST_ONLY name)
  string(MD5 hash "${source}")
  string(SUBSTRING "${hash}" 0 8 hash)
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/${target}.mapsc/${name}.${hash}$<CONFIG>")
  _mapsc_record_flags(${target} "${source}" "${stem}.cmake")

  if(MAPSC_TARGET STREQUAL "cpu")
    set(output "${stem}.o")
    list(PREPEND options -c --target=cpu)
    get_target_property(headers mapsc::runtime MAPSC_HEADERS)
    get_target_property(linkerLanguage ${target} LINKER_LANGUAGE)
    if(NOT linkerLanguage)
      set_property(TARGET ${target} PROPERTY LINKER_LANGUAGE CXX)
    endif()
  else()
    set(output "${stem}.cu")
    set(headers "")
    foreach(property IN ITEMS INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS COMPILE_FLAGS)
      get_property(own SOURCE "${source}" PROPERTY ${property})
      # The original is compared bit for bit, so nvcc must not fuse its products.
      if(property STREQUAL "COMPILE_OPTIONS" AND "--check" IN_LIST options)
        list(APPEND own --fmad=false)
      endif()
      foreach(config IN LISTS CMAKE_CONFIGURATION_TYPES ITEMS "${CMAKE_BUILD_TYPE}")
        string(REPLACE "$<CONFIG>" "${config}" file "${output}")
        set_property(SOURCE "${file}" PROPERTY ${property} "${own}")
      endforeach()
    endforeach()
  endif()

  set(writeFlags "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/mapscWriteFlags.cmake")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DSTEM=${stem}" -P "${writeFlags}"
    COMMAND mapsc::mapsc "${source}" -o "${output}" -MD -MF "${stem}.d" "--cuda-path=${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}"
            ${options} -- --options-file "\"${stem}.flags\""
    DEPENDS "${source}" "${stem}.cmake" "${writeFlags}" "$<TARGET_FILE:mapsc::mapsc>" ${headers}
    DEPFILE "${stem}.d"
    COMMENT "Translating ${name} for ${target}"
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()
