-- What the migrations make of an empty file. Do not edit it: run `make schema`.
CREATE TABLE scopes (
	id VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	canonical_path VARCHAR, 
	parent_repo_path VARCHAR, 
	description VARCHAR, 
	archived_at VARCHAR, 
	created_at VARCHAR NOT NULL, 
	updated_at VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO scopes VALUES ('global', 'global', NULL, NULL, NULL, NULL, datetime('now'), datetime('now'));
CREATE TABLE runs (
	id VARCHAR NOT NULL, 
	agent_kind VARCHAR NOT NULL, 
	mode VARCHAR NOT NULL, 
	scope_id VARCHAR NOT NULL, 
	cwd VARCHAR NOT NULL, 
	session_id VARCHAR NOT NULL, 
	harness_kind VARCHAR NOT NULL, 
	session_log_path VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	task_id VARCHAR, 
	last_task_id VARCHAR, 
	has_claimed_task INTEGER NOT NULL, 
	released_at FLOAT, 
	progress_at FLOAT, 
	created_at VARCHAR NOT NULL, 
	updated_at VARCHAR NOT NULL, harness VARCHAR, is_local INTEGER DEFAULT '0' NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(scope_id) REFERENCES scopes (id)
);
INSERT INTO runs VALUES ('run_pdx_system', 'pdx', 'afk', 'global', '', 'pdx', 'system', '', 'live', NULL, NULL, 0, NULL, NULL, datetime('now'), datetime('now'), NULL, 0);
CREATE INDEX runs_scope ON runs (scope_id, status);
CREATE INDEX runs_status ON runs (status);
CREATE UNIQUE INDEX runs_task ON runs (task_id) WHERE task_id IS NOT NULL;
CREATE TABLE tasks (
	seq INTEGER NOT NULL, 
	id VARCHAR NOT NULL, 
	scope_id VARCHAR NOT NULL, 
	capability VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	fencing_token INTEGER NOT NULL, 
	attempts INTEGER NOT NULL, 
	claim_sequence INTEGER NOT NULL, 
	max_attempts INTEGER NOT NULL, 
	chain_id VARCHAR NOT NULL, 
	depth INTEGER NOT NULL, 
	origin VARCHAR NOT NULL, 
	blockers INTEGER NOT NULL, 
	parked VARCHAR, 
	intake_key VARCHAR, 
	created_by_run_id VARCHAR NOT NULL, 
	created_at VARCHAR NOT NULL, 
	updated_at VARCHAR NOT NULL, 
	completed_at VARCHAR, 
	title VARCHAR NOT NULL, 
	result_json VARCHAR NOT NULL, 
	body VARCHAR NOT NULL, priority INTEGER DEFAULT '0' NOT NULL, own_priority INTEGER DEFAULT '0' NOT NULL, 
	PRIMARY KEY (seq), 
	FOREIGN KEY(scope_id) REFERENCES scopes (id), 
	FOREIGN KEY(created_by_run_id) REFERENCES runs (id)
);
CREATE INDEX tasks_chain ON tasks (chain_id, origin, depth);
CREATE INDEX tasks_completed ON tasks (completed_at) WHERE completed_at IS NOT NULL;
CREATE UNIQUE INDEX tasks_id ON tasks (id);
CREATE UNIQUE INDEX tasks_key ON tasks (intake_key) WHERE intake_key IS NOT NULL;
CREATE INDEX tasks_queued ON tasks (capability) WHERE status = 'queued';
CREATE INDEX tasks_scope ON tasks (scope_id, status);
CREATE INDEX tasks_status ON tasks (status);
CREATE TABLE artifacts (
	seq INTEGER NOT NULL, 
	id VARCHAR NOT NULL, 
	task_id VARCHAR NOT NULL, 
	run_id VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	created_at VARCHAR NOT NULL, 
	rejected_at VARCHAR, 
	rejected_by_run_id VARCHAR, 
	rejection_reason VARCHAR, 
	title VARCHAR NOT NULL, 
	body VARCHAR NOT NULL, 
	PRIMARY KEY (seq), 
	FOREIGN KEY(task_id) REFERENCES tasks (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id), 
	FOREIGN KEY(rejected_by_run_id) REFERENCES runs (id)
);
CREATE UNIQUE INDEX artifacts_id ON artifacts (id);
CREATE INDEX artifacts_task ON artifacts (task_id);
CREATE TABLE repair_alerts (
	task_id VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	"key" VARCHAR, 
	created_at VARCHAR NOT NULL, 
	PRIMARY KEY (task_id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id)
);
CREATE UNIQUE INDEX repair_alerts_key ON repair_alerts ("key");
CREATE TABLE events (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id VARCHAR NOT NULL, 
	type VARCHAR NOT NULL, 
	task_id VARCHAR, 
	run_id VARCHAR, 
	actor_run_id VARCHAR, 
	created_at VARCHAR NOT NULL, 
	at FLOAT NOT NULL, 
	payload_json VARCHAR NOT NULL
);
CREATE INDEX events_at ON events (at);
CREATE INDEX events_pruned ON events (at) WHERE type = 'events.pruned';
CREATE INDEX events_heartbeats ON events (at) WHERE type IN ('run.heartbeat', 'task.heartbeat') AND json_extract(payload_json, '$.previous_status') IS NOT 'claimed';
CREATE INDEX events_run ON events (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX events_task ON events (task_id) WHERE task_id IS NOT NULL;
CREATE TABLE task_edges (
	task_id VARCHAR NOT NULL, 
	target_task_id VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	created_by_run_id VARCHAR NOT NULL, 
	created_at VARCHAR NOT NULL, 
	PRIMARY KEY (task_id, target_task_id, kind), 
	FOREIGN KEY(task_id) REFERENCES tasks (id), 
	FOREIGN KEY(target_task_id) REFERENCES tasks (id), 
	FOREIGN KEY(created_by_run_id) REFERENCES runs (id)
);
CREATE INDEX task_edges_target ON task_edges (target_task_id, kind, task_id);
CREATE TABLE task_supersessions (
	old_task_id VARCHAR NOT NULL, 
	new_task_id VARCHAR NOT NULL, 
	created_by_run_id VARCHAR, 
	reason VARCHAR NOT NULL, 
	created_at VARCHAR NOT NULL, 
	PRIMARY KEY (old_task_id), 
	FOREIGN KEY(old_task_id) REFERENCES tasks (id), 
	FOREIGN KEY(new_task_id) REFERENCES tasks (id), 
	FOREIGN KEY(created_by_run_id) REFERENCES runs (id)
);
CREATE UNIQUE INDEX task_supersessions_new ON task_supersessions (new_task_id);
CREATE TABLE branch_members (
	root_task_id VARCHAR NOT NULL, 
	canonical_task_id VARCHAR NOT NULL, 
	task_id VARCHAR NOT NULL, 
	done INTEGER NOT NULL, 
	PRIMARY KEY (root_task_id, canonical_task_id), 
	FOREIGN KEY(root_task_id) REFERENCES tasks (id), 
	FOREIGN KEY(canonical_task_id) REFERENCES tasks (id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id)
);
CREATE INDEX branch_members_task ON branch_members (canonical_task_id);
CREATE INDEX branch_members_unfinished ON branch_members (root_task_id) WHERE done = 0;
CREATE TABLE task_gate_releases (
	task_id VARCHAR NOT NULL, 
	target_task_id VARCHAR NOT NULL, 
	claim_sequence INTEGER NOT NULL, 
	attempt INTEGER NOT NULL, 
	fencing_token INTEGER NOT NULL, 
	released_by_run_id VARCHAR NOT NULL, 
	released_at VARCHAR NOT NULL, 
	PRIMARY KEY (task_id, target_task_id, claim_sequence), 
	FOREIGN KEY(task_id) REFERENCES tasks (id), 
	FOREIGN KEY(target_task_id) REFERENCES tasks (id), 
	FOREIGN KEY(released_by_run_id) REFERENCES runs (id)
);
CREATE INDEX task_gate_releases_target ON task_gate_releases (target_task_id);
CREATE TABLE task_gate_release_members (
	task_id VARCHAR NOT NULL, 
	target_task_id VARCHAR NOT NULL, 
	claim_sequence INTEGER NOT NULL, 
	member_task_id VARCHAR NOT NULL, 
	canonical_task_id VARCHAR NOT NULL, 
	status_at_release VARCHAR NOT NULL, 
	PRIMARY KEY (task_id, target_task_id, claim_sequence, member_task_id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id), 
	FOREIGN KEY(target_task_id) REFERENCES tasks (id), 
	FOREIGN KEY(member_task_id) REFERENCES tasks (id), 
	FOREIGN KEY(canonical_task_id) REFERENCES tasks (id)
);
CREATE TABLE task_gate_late_growth_markers (
	id VARCHAR NOT NULL, 
	gate_task_id VARCHAR NOT NULL, 
	gate_target_task_id VARCHAR NOT NULL, 
	gate_claim_sequence INTEGER NOT NULL, 
	gate_attempt INTEGER NOT NULL, 
	mutation_kind VARCHAR NOT NULL, 
	edge_task_id VARCHAR, 
	edge_target_task_id VARCHAR, 
	edge_kind VARCHAR, 
	superseded_task_id VARCHAR, 
	replacement_task_id VARCHAR, 
	created_by_run_id VARCHAR NOT NULL, 
	created_at VARCHAR NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(gate_task_id) REFERENCES tasks (id), 
	FOREIGN KEY(gate_target_task_id) REFERENCES tasks (id), 
	FOREIGN KEY(created_by_run_id) REFERENCES runs (id)
);
CREATE INDEX late_growth_gate ON task_gate_late_growth_markers (gate_task_id);
CREATE TABLE worktrees (
	scope_id VARCHAR NOT NULL, 
	repo_path VARCHAR NOT NULL, 
	path VARCHAR NOT NULL, 
	branch VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	kept_reason VARCHAR, 
	created_at VARCHAR NOT NULL, base_commit VARCHAR, 
	PRIMARY KEY (scope_id), 
	FOREIGN KEY(scope_id) REFERENCES scopes (id)
);
CREATE INDEX worktrees_state ON worktrees (state);
CREATE TABLE landings (
	task_id VARCHAR NOT NULL, 
	scope_id VARCHAR NOT NULL, 
	source_commit VARCHAR, 
	merge_commit VARCHAR, 
	landed_at VARCHAR, 
	pull_request_url VARCHAR, base_commit VARCHAR, settings_mark VARCHAR, wait_key VARCHAR, mends INTEGER DEFAULT '0' NOT NULL, overtaken BOOLEAN DEFAULT '0' NOT NULL, released_commit VARCHAR, owed_mend BOOLEAN DEFAULT '0' NOT NULL, is_implied BOOLEAN DEFAULT '0' NOT NULL, undoes VARCHAR, verify_task_id VARCHAR, 
	PRIMARY KEY (task_id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id), 
	FOREIGN KEY(scope_id) REFERENCES scopes (id)
);
CREATE INDEX landings_scope ON landings (scope_id);
CREATE TABLE launches (
	run_id VARCHAR NOT NULL, 
	capability VARCHAR NOT NULL, 
	for_task_id VARCHAR, 
	phase VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	pid INTEGER, 
	activity VARCHAR NOT NULL, 
	activity_since FLOAT NOT NULL, 
	reported_at FLOAT NOT NULL, 
	launched_at FLOAT NOT NULL, 
	session_began_at FLOAT, 
	stop_reason VARCHAR, 
	kill_attempts INTEGER NOT NULL, 
	ended_at FLOAT, 
	exit_status INTEGER, 
	resumes_run_id VARCHAR, 
	move_to VARCHAR, host VARCHAR, model VARCHAR, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
CREATE INDEX launches_current ON launches (launched_at) WHERE phase != 'gone';
CREATE INDEX launches_resuming ON launches (resumes_run_id) WHERE resumes_run_id IS NOT NULL;
CREATE TABLE messages (
	seq INTEGER NOT NULL, 
	id VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	run_id VARCHAR, 
	task_id VARCHAR, 
	sender VARCHAR NOT NULL, 
	"key" VARCHAR, 
	state VARCHAR NOT NULL, 
	created_at VARCHAR NOT NULL, 
	read_at VARCHAR, 
	read_by_run_id VARCHAR, 
	text VARCHAR NOT NULL, is_withheld BOOLEAN, 
	PRIMARY KEY (seq)
);
CREATE UNIQUE INDEX messages_id ON messages (id);
CREATE UNIQUE INDEX messages_key ON messages ("key");
CREATE INDEX messages_reader ON messages (read_by_run_id);
CREATE INDEX messages_unread ON messages (role, seq) WHERE state = 'unread';
CREATE TABLE pauses (
	"key" VARCHAR NOT NULL, 
	reason VARCHAR NOT NULL, 
	since FLOAT NOT NULL, 
	until FLOAT, 
	failures INTEGER NOT NULL, 
	alert_key VARCHAR, 
	PRIMARY KEY ("key")
);
CREATE TABLE spending (
	run_id VARCHAR NOT NULL, 
	day VARCHAR NOT NULL, 
	model VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	chain_id VARCHAR, 
	input_tokens INTEGER, 
	output_tokens INTEGER, 
	cache_read_tokens INTEGER, 
	cache_write_tokens INTEGER, 
	cost_usd FLOAT, 
	PRIMARY KEY (run_id, day, model), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
CREATE INDEX spending_day ON spending (day);
CREATE INDEX spending_chain ON spending (chain_id);
CREATE TABLE holds (
	setting VARCHAR NOT NULL, 
	subject VARCHAR NOT NULL, 
	spent FLOAT NOT NULL, 
	chain_id VARCHAR, 
	PRIMARY KEY (setting, subject)
);
CREATE TABLE halts (
	run_id VARCHAR NOT NULL, 
	calls INTEGER NOT NULL, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
CREATE TABLE approvals (
	id VARCHAR NOT NULL, 
	run_id VARCHAR NOT NULL, 
	task_id VARCHAR, 
	scope_id VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	tool VARCHAR NOT NULL, 
	summary VARCHAR NOT NULL, 
	detail VARCHAR NOT NULL, 
	cwd VARCHAR NOT NULL, 
	rule VARCHAR NOT NULL, 
	reason VARCHAR NOT NULL, 
	fingerprint VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	standing INTEGER NOT NULL, 
	answer VARCHAR, 
	decided_by VARCHAR, 
	requested_at FLOAT NOT NULL, 
	expires_at FLOAT NOT NULL, 
	decided_at FLOAT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id), 
	FOREIGN KEY(scope_id) REFERENCES scopes (id)
);
CREATE INDEX approvals_status ON approvals (status, requested_at);
CREATE INDEX approvals_standing ON approvals (standing, scope_id, fingerprint);
CREATE TABLE search_entries (
	seq INTEGER NOT NULL, 
	kind VARCHAR NOT NULL, 
	task_id VARCHAR, 
	artifact_id VARCHAR, 
	artifact_kind VARCHAR, 
	scope_id VARCHAR NOT NULL, 
	created_at VARCHAR NOT NULL, 
	text VARCHAR, 
	PRIMARY KEY (seq)
);
CREATE INDEX search_entries_task ON search_entries (task_id);
CREATE VIRTUAL TABLE search_words USING fts5(title, body, content='', tokenize='porter unicode61 remove_diacritics 2');
CREATE TABLE chain_summaries (
	number INTEGER NOT NULL, 
	chain_id VARCHAR NOT NULL, 
	scope_id VARCHAR NOT NULL, 
	title VARCHAR NOT NULL, 
	outcome VARCHAR NOT NULL, 
	tasks INTEGER NOT NULL, 
	finished_at VARCHAR NOT NULL, 
	text VARCHAR NOT NULL, 
	PRIMARY KEY (number)
);
CREATE UNIQUE INDEX chain_summaries_chain ON chain_summaries (chain_id);
CREATE INDEX chain_summaries_finished ON chain_summaries (finished_at);
CREATE INDEX tasks_open ON tasks (chain_id) WHERE status IN ('queued', 'claimed', 'running');
CREATE TABLE discord_channels (
	id INTEGER NOT NULL, 
	direct INTEGER NOT NULL, 
	seen_id INTEGER NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE discord_inbox (
	message_id VARCHAR NOT NULL, 
	discord_id INTEGER NOT NULL, 
	channel_id INTEGER NOT NULL, 
	shown INTEGER NOT NULL, 
	answered INTEGER NOT NULL, 
	PRIMARY KEY (message_id), 
	FOREIGN KEY(message_id) REFERENCES messages (id), 
	UNIQUE (discord_id)
);
CREATE INDEX discord_inbox_shown ON discord_inbox (shown, answered);
CREATE TABLE discord_outbox (
	seq INTEGER NOT NULL, 
	channel_id INTEGER NOT NULL, 
	text VARCHAR NOT NULL, 
	nonce VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	reply_to INTEGER, 
	settles VARCHAR, 
	notice VARCHAR, 
	buttons_json VARCHAR NOT NULL, 
	file_name VARCHAR, 
	discord_id INTEGER, 
	file BLOB, 
	PRIMARY KEY (seq)
);
CREATE INDEX discord_outbox_state ON discord_outbox (state, seq);
CREATE INDEX discord_outbox_notice ON discord_outbox (notice);
CREATE INDEX discord_outbox_sent ON discord_outbox (discord_id);
CREATE TABLE notified (
	destination VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	PRIMARY KEY (destination, "key")
);
CREATE TABLE schedules (
	name VARCHAR NOT NULL, 
	timing VARCHAR NOT NULL, 
	job VARCHAR NOT NULL, 
	chains VARCHAR NOT NULL, 
	sleeper VARCHAR, 
	last_task_id VARCHAR, 
	problem VARCHAR, 
	next_at FLOAT, 
	fired_at FLOAT, 
	skipped INTEGER NOT NULL, 
	PRIMARY KEY (name)
);
CREATE INDEX schedules_next ON schedules (next_at);
CREATE TABLE monitors (
	name VARCHAR NOT NULL, 
	watch VARCHAR NOT NULL, 
	title VARCHAR NOT NULL, 
	sleeper VARCHAR, 
	output VARCHAR, 
	problem VARCHAR, 
	next_at FLOAT NOT NULL, 
	expires_at FLOAT, 
	changed_at FLOAT, 
	failures INTEGER NOT NULL, 
	PRIMARY KEY (name)
);
CREATE INDEX monitors_next ON monitors (next_at);
CREATE TABLE hook_cursors (
	"key" VARCHAR NOT NULL, 
	seq INTEGER NOT NULL, 
	PRIMARY KEY ("key")
);
CREATE INDEX events_wrote ON events (run_id, type) WHERE type = 'run.wrote';
CREATE INDEX landings_waiting ON landings (wait_key) WHERE wait_key IS NOT NULL;
CREATE TABLE check_verdicts (
	commit_id VARCHAR NOT NULL, 
	check_mark VARCHAR NOT NULL, 
	passed BOOLEAN NOT NULL, 
	exact BOOLEAN NOT NULL, 
	summary VARCHAR NOT NULL, 
	evidence VARCHAR NOT NULL, 
	checked_at FLOAT NOT NULL, 
	PRIMARY KEY (commit_id, check_mark)
);
CREATE TABLE landing_waits (
	"key" VARCHAR NOT NULL, 
	scope_id VARCHAR NOT NULL, 
	cause VARCHAR NOT NULL, 
	title VARCHAR NOT NULL, 
	detail VARCHAR NOT NULL, 
	command VARCHAR NOT NULL, 
	settings_mark VARCHAR NOT NULL, 
	trunk_commit VARCHAR, 
	since FLOAT NOT NULL, 
	retry_at FLOAT NOT NULL, 
	tries INTEGER NOT NULL, 
	PRIMARY KEY ("key"), 
	FOREIGN KEY(scope_id) REFERENCES scopes (id)
);
CREATE TABLE holdups (
	task_id VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	title VARCHAR NOT NULL, 
	place VARCHAR, 
	at_work BOOLEAN NOT NULL, 
	PRIMARY KEY (task_id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id)
);
CREATE INDEX tasks_ready ON tasks (scope_id, capability, priority DESC, seq) WHERE status = 'queued' AND blockers = 0 AND parked IS NULL;
CREATE TABLE task_causes (
	task_id VARCHAR NOT NULL, 
	cause_task_id VARCHAR NOT NULL, 
	PRIMARY KEY (task_id, cause_task_id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id), 
	FOREIGN KEY(cause_task_id) REFERENCES tasks (id)
);
CREATE INDEX task_causes_cause ON task_causes (cause_task_id);
CREATE TABLE hold_marks (
	task_id VARCHAR NOT NULL, 
	PRIMARY KEY (task_id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id)
);
CREATE INDEX tasks_landed ON tasks (completed_at) WHERE capability = 'land' AND status = 'done';
CREATE TABLE pull_requests (
	id VARCHAR NOT NULL, 
	scope_id VARCHAR NOT NULL, 
	task_id VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	url VARCHAR NOT NULL, 
	branch VARCHAR NOT NULL, 
	pushed_commit VARCHAR NOT NULL, 
	head_commit VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	ci VARCHAR NOT NULL, 
	review VARCHAR NOT NULL, 
	checked BOOLEAN NOT NULL, 
	draft BOOLEAN NOT NULL, 
	conflicts BOOLEAN NOT NULL, 
	given_up BOOLEAN NOT NULL, 
	followed BOOLEAN NOT NULL, 
	opened_at FLOAT NOT NULL, 
	merge_commit VARCHAR, 
	ended_at FLOAT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(scope_id) REFERENCES scopes (id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id)
);
CREATE INDEX pull_requests_scope ON pull_requests (scope_id);
CREATE INDEX pull_requests_followed ON pull_requests (opened_at) WHERE followed = 1;
CREATE TABLE findings (
	pull_id VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	title VARCHAR NOT NULL, 
	head_commit VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	since FLOAT NOT NULL, 
	task_id VARCHAR, 
	evidence VARCHAR NOT NULL, 
	PRIMARY KEY (pull_id, "key"), 
	FOREIGN KEY(pull_id) REFERENCES pull_requests (id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id)
);
CREATE INDEX findings_state ON findings (state);
CREATE TABLE issues (
	url VARCHAR NOT NULL, 
	repo VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	task_id VARCHAR NOT NULL, 
	answered BOOLEAN NOT NULL, 
	PRIMARY KEY (url), 
	FOREIGN KEY(task_id) REFERENCES tasks (id)
);
CREATE INDEX issues_task ON issues (task_id);
CREATE TABLE link_calls (
	run_id VARCHAR NOT NULL, 
	id VARCHAR NOT NULL, 
	step VARCHAR NOT NULL, 
	code INTEGER NOT NULL, 
	stdout BLOB NOT NULL, 
	stderr BLOB NOT NULL, 
	PRIMARY KEY (run_id, id, step), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
CREATE TABLE verifications (
	task_id VARCHAR NOT NULL, 
	scope_id VARCHAR NOT NULL, 
	source_commit VARCHAR NOT NULL, 
	commits_mark VARCHAR NOT NULL, 
	patch_mark VARCHAR NOT NULL, 
	work_mark VARCHAR NOT NULL, 
	verdict VARCHAR, 
	reader VARCHAR, 
	PRIMARY KEY (task_id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id), 
	FOREIGN KEY(scope_id) REFERENCES scopes (id)
);
CREATE INDEX verifications_scope ON verifications (scope_id);
CREATE INDEX verifications_open ON verifications (task_id) WHERE verdict IS NULL;
CREATE TABLE local_work (
	task_id VARCHAR NOT NULL, 
	is_allowed BOOLEAN NOT NULL, 
	PRIMARY KEY (task_id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id)
);
CREATE TABLE task_sources (
	task_id VARCHAR NOT NULL, 
	scope_id VARCHAR NOT NULL, 
	PRIMARY KEY (task_id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id)
);
CREATE TABLE suggestions (
	seq INTEGER NOT NULL, 
	id VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	scope_id VARCHAR NOT NULL, 
	run_id VARCHAR NOT NULL, 
	task_id VARCHAR, 
	role VARCHAR NOT NULL, 
	accepted_task_id VARCHAR, 
	created_at VARCHAR NOT NULL, 
	decided_at VARCHAR, 
	reason VARCHAR, 
	title VARCHAR NOT NULL, 
	body VARCHAR NOT NULL, 
	PRIMARY KEY (seq), 
	FOREIGN KEY(scope_id) REFERENCES scopes (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id), 
	FOREIGN KEY(accepted_task_id) REFERENCES tasks (id)
);
CREATE UNIQUE INDEX suggestions_id ON suggestions (id);
CREATE INDEX suggestions_status ON suggestions (status, decided_at);
CREATE INDEX suggestions_accepted ON suggestions (accepted_task_id);
CREATE TABLE suggesters (
	suggestion_id VARCHAR NOT NULL, 
	run_id VARCHAR NOT NULL, 
	PRIMARY KEY (suggestion_id, run_id), 
	FOREIGN KEY(suggestion_id) REFERENCES suggestions (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
CREATE INDEX suggesters_run ON suggesters (run_id);
CREATE TABLE readings (
	task_id VARCHAR NOT NULL, 
	scope_id VARCHAR NOT NULL, 
	through_seq INTEGER NOT NULL, 
	cited_json VARCHAR NOT NULL, 
	gave_way BOOLEAN NOT NULL, 
	PRIMARY KEY (task_id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id), 
	FOREIGN KEY(scope_id) REFERENCES scopes (id)
);
CREATE TABLE proposals (
	id VARCHAR NOT NULL, 
	task_id VARCHAR NOT NULL, 
	scope_id VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	created_at VARCHAR NOT NULL, 
	skill VARCHAR, 
	why VARCHAR NOT NULL, 
	evidence_json VARCHAR NOT NULL, 
	before_json VARCHAR NOT NULL, 
	after_json VARCHAR NOT NULL, 
	decided_at VARCHAR, 
	applied_commit VARCHAR, 
	answer VARCHAR, 
	PRIMARY KEY (id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id), 
	FOREIGN KEY(scope_id) REFERENCES scopes (id)
);
CREATE TABLE skill_uses (
	run_id VARCHAR NOT NULL, 
	skill VARCHAR NOT NULL, 
	used_at VARCHAR, 
	PRIMARY KEY (run_id, skill), 
	FOREIGN KEY(run_id) REFERENCES runs (id)
);
CREATE TABLE artifact_images (
	artifact_id VARCHAR NOT NULL, 
	task_id VARCHAR NOT NULL, 
	media_type VARCHAR NOT NULL, 
	width INTEGER NOT NULL, 
	height INTEGER NOT NULL, 
	size_bytes INTEGER NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (artifact_id), 
	FOREIGN KEY(artifact_id) REFERENCES artifacts (id), 
	FOREIGN KEY(task_id) REFERENCES tasks (id)
);
CREATE INDEX artifact_images_task ON artifact_images (task_id);
PRAGMA user_version=24;
