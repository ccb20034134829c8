-- Finds the few documents of a narrow filter without reading the rest. Every search scans the pending list, so it is kept short.
CREATE INDEX ON sheaf.documents USING gin (metadata jsonb_path_ops) WITH (gin_pending_list_limit = 256);
