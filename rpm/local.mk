EXTRA_DIST += rpm/amrmproxy.spec rpm/rpmlint.toml
