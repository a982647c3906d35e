-- A consumer without a confirm call still has the token of a request that was rewound. Reading it continues after this
-- earlier request instead, so that the rewound rows come again. Zero stands for a rewind to the init.
alter table requests add column rewound_to bigint;
