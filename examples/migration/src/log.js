const write = ({ level, text }) => console.error(`${level}: ${text}`);

export const log = {
  write,
  info: (text) => write({ level: "info", text }),
  warn: (text) => write({ level: "warn", text }),
};
