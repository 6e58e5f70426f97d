/** The long tests run at a size that keeps CI short, unless PAWL_FULL_SIZE is set. */
export const sized = (small, full) => (process.env.PAWL_FULL_SIZE ? full : small);
