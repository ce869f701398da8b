# Run at build time: writes OUTPUT, which defines build_id() from VERSION and the contents of SOURCES.
foreach(source IN LISTS SOURCES)
  file(SHA256 ${source} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash "${hashes}")
string(SUBSTRING ${hash} 0 16 hash)
file(WRITE ${OUTPUT} "#include \"jit/build_id.hpp\"

std::string_view kerjit::jit::build_id() { return \"${VERSION}+${hash}\"; }
")
