kerjit_add_sources(kerjit . ir trace library)
