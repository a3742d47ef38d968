// An extension for pi, whose reading tools otherwise take any path. It keeps them
// inside the directories in DZPLAN_READABLE, a JSON list.
import { realpathSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";

export default function (pi) {
  const roots = JSON.parse(process.env.DZPLAN_READABLE).map((dir) => realpathSync(dir));
  const isInside = (root, path) => {
    const rest = relative(root, path);
    return rest.split(sep)[0] !== ".." && !isAbsolute(rest);
  };

  pi.on("tool_call", (event, context) => {
    if (!["read", "grep", "find", "ls"].includes(event.toolName)) {
      return;
    }
    let path;
    try {
      path = realpathSync(resolve(context.cwd, event.input.path || "."));
    } catch (error) {
      return { block: true, reason: error.message };
    }
    if (!roots.some((root) => isInside(root, path))) {
      return { block: true, reason: "Denied: the path is outside the workspace." };
    }
    event.input.path = path; // so that pi reads the path that was checked
  });
}
