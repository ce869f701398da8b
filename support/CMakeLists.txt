kerjit_add_sources(kerjit .)
