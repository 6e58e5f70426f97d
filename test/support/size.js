/** The long tests run at a size that keeps CI short, unless PAWL_FULL_SIZE is set. */
export const sized = (small, full) => (process.env.PAWL_FULL_SIZE ? full : small);

/** The first rows of a table that takes one path through Pawl many times, with another host, provider or example. */
export const sample = (count, rows) => sized(rows.slice(0, count), rows);
