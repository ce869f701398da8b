kerjit_add_sources(kerjit machinery arrays tuner)
