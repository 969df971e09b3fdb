-- libpq takes both postgres:// and postgresql:// URLs.
return require "sched.store.postgres"
