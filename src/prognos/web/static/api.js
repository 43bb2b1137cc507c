export async function request(method, path, body) {
  const json = body !== undefined && !(body instanceof Blob);
  const sent = { method, body: json ? JSON.stringify(body) : body, headers: json ? { "Content-Type": "application/json" } : {} };
  const response = await fetch(`/api${path}`, sent).catch(() => {
    throw new Error("Prognos is not answering. Start it again with “prognos serve”; your studies are kept.");
  });
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

async function call(method, path, body) {
  const response = await request(method, path, body);
  return response.status === 204 ? null : response.json();
}

export const get = (path) => call("GET", path);
export const post = (path, body) => call("POST", path, body);
export const remove = (path) => call("DELETE", path);

export async function upload(files, cohort) {
  cohort ??= (await post("/cohorts")).id;
  for (const file of files) await call("PUT", `/cohorts/${cohort}/files/${encodeURIComponent(file.name)}`, file);
  return cohort;
}

const COMPANION = /\.(bed|bim|fam|pgen|pvar|psam|bgen|sample|vcf|bcf|gmt|png|jpe?g|tiff?|bmp|dcm|npy)(\.gz)?$/i;

// The study's own table is likely the smallest file that could be one.
export function likelyTable(files) {
  const tables = files.filter((file) => !COMPANION.test(file.name));
  return (tables.length ? tables : files).toSorted((a, b) => a.size - b.size)[0].name;
}
