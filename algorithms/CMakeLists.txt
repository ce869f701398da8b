kerjit_add_sources(kerjit machinery arrays sorting expressions tuner)
