<?xml version='1.0' encoding='utf-8'?>
<TS version="2.1" sourcelanguage="en">
  <context>
    <name>LithoCluster</name>
    <message>
      <source>Rank anomalies</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>3. Interpret the map</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Outlines and ranks the places that fit no class, and says why they do not.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Give a map of classes. The cells that are farthest from their class, and that touch, even at a corner, make one anomaly.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Each has the class at its peak, and there each layer's value and its departure from that class's median, in standard deviations. The largest are given in words, as the reason.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Rank 1 has the highest score, by default (mean distance − threshold) × area. Each anomaly also has its peak and mean distance, its area, and the coordinates of its peak.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Every survey has a top 1%, so compare the peaks with the threshold in the log. Levelling errors, culture and mixed cells along contacts fit no class either, and a body large enough to have a class of its own is not an anomaly. Check each against the input grids.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The limit is 100,000,000 cells.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Result</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A map of classes. Its layers are found from it.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Or a raster of distances</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The distance output of a clustering tool. Its anomalies have no reasons.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Anomalous cells (top %)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The share of the cells with data, farthest first, that count as anomalous.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Minimum size (cells)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Smaller anomalies are dropped. One or two cells are more often a spike than a body.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Maximum number of anomalies</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Only this many are kept, from rank 1.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Rank by</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The default puts a broad, strong body above a narrow spike. Peak and mean distance take no account of size.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Strength and size: (mean distance − threshold) × area</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Peak distance</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Mean distance</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Anomalies</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Outlines labelled by rank. A GeoPackage keeps the style inside the file.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Reuse a saved model</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>2. Cluster rasters</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Classifies other data with a saved model, in the same classes and colours.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Give the same kinds of layer that the model was fitted on, in the same units. They are matched by name, in any order; layers that the model does not know are left out.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The log warns if the data lie outside what the model was fitted on, as a survey that is levelled differently does.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Its model is applied, with your names and colours. With no data, it is made again.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Layers</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The data to classify, named as when the model was fitted.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Model</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>In place of a result: a model saved by a clustering tool.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Match layers by order instead of name</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>For layers that are named differently in the new area. Give them in the model's order.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cell size (0 keeps the finest)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>In the units of the result's CRS. Finer layers are averaged, coarser ones interpolated.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Smooth all layers to the coarsest</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>So that fine layers do not draw detail which the coarse ones cannot confirm.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Classify cells that lack some layers</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>They are classified from the layers present, and the map covers every layer's extent.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Reference grid</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A raster whose CRS and cells the result takes.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Extent</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Only this rectangle is fitted and mapped.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Mask polygons</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Only cells whose centres lie in these are fitted and mapped.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Polygons to leave out</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Such as lakes and towns. Their cells get no class.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Mask raster</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Only cells where this is neither 0 nor missing are fitted and mapped. On any grid.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Raster of cells to leave out</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cells where this is neither 0 nor missing get no class. On any grid.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Names for the layers, between commas</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>In the order given, one for each band or property. For those whose own names say little, such as a model's temporary layers, which are all called OUTPUT.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>DEM for the backdrop</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Only for display: the map is loaded over its hillshade. Left blank, it is any of the layers that is marked or named as elevation. With none, the backdrop is white.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Band 1 is the class, or 0 for no data; band 2 is the opacity.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Silhouette</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>How well each cell fits its class, from −1 to 1.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Distance</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>How far each cell is from its prototype. High values fit no class.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Probabilities</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A band for each class. They sum to 1.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Entropy</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A Gaussian mixture's doubt, from 0 (none) to 1 (any class).</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Confidence</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>From 0 to 1: the probability of each cell's class, or for LVQ its lead over the next.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Novelty</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>How far each cell is from the most similar training sample. Over 1, it is unlike any.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Characters</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The LVQ classes that accept each cell: one, several or none.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>RGB picture</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The map in true colour, for other software. Doubtful classes fade to white, as in Bernardinetti and Bruno (2019).</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Class table</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Each class's size, and its quartiles and level in every layer.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Report</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>One HTML page that works offline and prints well.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Reuse a saved model (3D)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>5. Models in 3D</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Model files</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The data to classify, named as when the model was fitted. UBC-GIF models, geoh5, XYZ or CSV block models, NetCDF, GOCAD voxets, ModEM models, or raster slices. Every property is used, on the finest of their meshes.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>UBC mesh</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Tensor or octree. Give any further meshes among the model files.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>CRS</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>For the files that have none.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>DEM</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cells above it are left out, and depth is counted from it.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Unit of the DEM's heights</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>By default that of the DEM's CRS: metres if that is in degrees, and the model's unit if the DEM has no CRS.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>As its CRS</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Metres</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Feet</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Remove the trend with depth</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Clusters each property's departure from its median at that depth. Otherwise a property that rises steadily with depth gives flat layers instead of bodies.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Least depth</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cells whose centres are shallower are left out. Depth counts from the DEM, else as the file gives it, else from the top rock cell of each column. In metres, or feet if the model is in feet.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Greatest depth (0 for no limit)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cells whose centres are deeper are left out.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Least sensitivity (0 takes 1% of the greatest)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cells whose sensitivity is lower are left out.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Keep padding cells</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>By default the large cells around and below a mesh's core are left out, as the data do not constrain them.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>They are classified from the properties present.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Sensitivity model</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>In any 3D format. Cells where it is low are left out.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Only the cells under this rectangle are fitted and classified.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Third coordinate is</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>For tables, NetCDF and slices. The log states what was taken, and why.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>As the file says</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Elevation, positive up</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Depth below a datum such as sea level, positive down</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Depth below the ground, positive down</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Unit of length</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>For files that do not state theirs.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>That of the CRS, or metres</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Kilometres</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Coordinate columns of a table</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Easting, northing and the third coordinate, by name or number, as in: 2, 1, 3. They are needed only where the header does not tell.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Depths of raster slices</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>One per band in the order given, as in: 0-5, 5-10, 10-20. They are needed only where the slices' names do not tell.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Rotation of a ModEM mesh</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Degrees clockwise from north to the mesh's X axis, in place of the model file's angle. It is needed only for a turned mesh whose sites are in no .dat file beside it.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Objects or data in a geoh5 file</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Their names, between commas, as in: mesh, density. They are needed where the file holds several meshes. Without names of data, all of an object's are used, but only the last of an inversion's iterations. Put a name that has a comma in double quotes.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Classes in 3D</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A raster with a band per level, which follows the elevation slider.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Classes in the input's format</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>On the original cells, with 0 for none, for the software that the model came from.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Silhouette in the input's format</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>How well each cell fits, from −1 to 1.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Distance in the input's format</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>How far each cell is from its prototype.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Probabilities in the input's format</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The probability of each cell's own class. Beside it go NAME_class1, NAME_class2 and so on, with the probability of each class.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Entropy in the input's format</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Novelty in the input's format</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>VTK grid</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Classes, silhouette, any probabilities and the properties in one .vtk file, for ParaView.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>CSV block model</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A row for each classified cell, with its centre, size, class, name and colour.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Apply a saved model to profiles</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>6. Samples and drillholes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Tells which known state a new campaign or hole is in, and whether it fits none.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The variables and stations are matched to the model's by name, and must be in the same units. Stations that the model does not know are left out.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Measurements</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A table with a row for each depth of each cast or hole.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Date</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Without a campaign field, each day is one campaign.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Campaign</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Its name or number, for campaigns that last several days.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Station or hole</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>With no date and no campaign, the stations or holes are clustered.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Depth</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Or the top of each interval. It may be negative downwards.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Base of each interval</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>For logs with from and to depths.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A model saved by "Cluster profiles".</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Least coverage (%)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A campaign with less of the bins stays unclassified. In fitting, a bin that less of the campaigns reach is left out too.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Order of day and month</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Needed only if no date in the table shows which comes first.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>As the dates show</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Day first</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Month first</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>States</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A row for each campaign or hole, with its state and how well it fits.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>State table</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Each state's size, months, and mean of every variable.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Centroid profiles</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Each state's mean and quartiles in every depth bin.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Reuse a saved model (table)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Samples</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The data to classify, named as when the model was fitted. Points, lines, polygons or a plain table, with a row for each sample.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Fields</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The measurements, as numbers or as text. With none chosen, a saved model takes its own, and otherwise every field of numbers is used, except ids and coordinates.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Ratios (such as  Zr/Nb, La/Yb)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Further features, each one field divided by another.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Preset</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Adds a published set of variables. Fields are found by name, whatever their case.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>None</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Basalt discrimination: 14 elements and 7 ratios</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Basalt discrimination: the 14 elements</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Fewest values in a row (0 chooses it)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A row with fewer stays unclassified. By default it is a fifth of the fields, and at least two where there are three or more.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Field of the hole</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>"none" takes the rows as separate samples. Left blank, it is found by its heading.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Field of the depth down the hole</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Fields of from and to need no naming. Left blank, it is found by its heading.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Classes of samples</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Every feature and field of the input, with the class and how sure it is.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Seismic attribute sections</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>7. Seismic</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Computes energy, similarity, dip and texture entropy from 2D seismic lines.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Give the result to K-means or the self-organising map to get seismic facies. Several lines lie side by side in it, so they share classes and colours.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Its x is distance and its y is depth or time. It has no CRS, so it does not lie on the map: use Zoom to Layer on the axes.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Lines (SEG-Y or raster files)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Stacked 2D lines as SEG-Y (.sgy, .segy or .seg), or one-band raster sections. Several are laid side by side, so that they are clustered together.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Lines (raster layers)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Raster sections that are already loaded. They follow any files.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Gate (samples)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The window's height: about one wavelet. 11 samples span 10 m at 1 m, or 40 ms at 4 ms. An even number is raised by one.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Step-out (traces)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The traces on each side that dip and entropy are measured over.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Grey levels</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The side of the co-occurrence matrix for entropy.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Signed dip</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Dip is positive where reflectors deepen to the right and negative to the left, so the two limbs of a fold fall in different classes.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Vertical axis</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Automatic takes SEG-Y as time unless its text header says depth, and a raster as depth.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Automatic</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Two-way time</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Velocity (m/s)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Turns two-way time into depth, for the dip and the section's shape. At 2,000 m/s a millisecond is a metre.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Trace spacing (m)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>0 takes it from the coordinates.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Sample interval (ms or m)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>0 takes it from the file.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Vertical exaggeration</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>0 keeps true scale, unless the section would be too thin to read. Dip is not affected.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>CRS of the traces</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The CRS of the traces' coordinates, which SEG-Y does not record.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Attributes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Energy, similarity, dip and entropy, as four bands to cluster.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Section axes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A frame for each line, with ticks and its name.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Map trace</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Where each line with coordinates lies on the map.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Write 3D classes onto intervals</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Gives each interval of a drill hole the class of the 3D model's cell that holds it.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Desurvey the holes first. The result shows what was logged or assayed in each class.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>3D model of classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The raster of levels that one of the 3D clustering tools wrote.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Intervals</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Desurveyed intervals: a table with fields x, y and z, or points with a Z.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The ground. Only for a model of depth slices.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Flagged intervals</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Every row and field, with the class of the cell that holds it.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Top, base and thickness of a class</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Maps the top, base and thickness of one class of a 3D model, and gives its volume.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Several classes can be taken as one body, such as a granite and its altered rim.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Its closed surface can go to a modelling program, as OBJ or DXF.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Thickness counts the body's own cells, so where other rock lies between its top and base, it is less than their difference.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>3D model of classes (in place of the result)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Another name for RESULT, for scripts and models.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The number of a class, or several that make one body, such as "3, 5" or "3-5".</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Only for a model of depth slices, whose top and base are otherwise depths.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Top</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The elevation of the top of the body's highest cell in each column.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Base</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The elevation of the base of its lowest cell.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Thickness</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The summed thickness of its cells, without any rock between them.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Closed surface</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The faces of its cells as triangles, in an .obj or .dxf file.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Volume in km³</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Find the number of classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Tries a range of class numbers, recommends one, and says why.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The log and the report give inertia with its elbow, mean silhouette, Caliński-Harabasz, Davies-Bouldin and stability under resampling, and say so if the data have no clear clusters. A clustering tool that is asked for 0 classes follows the same rule.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>In a model, pass the recommended number on to the clustering tool.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Grids with any cell size, extent or CRS. Every band is used.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Or a result</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Its data, masks and transforms are used unless you give others.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Transforms (one per line, such as  Res: log)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Layers, a colon, then steps: log, asinh, clip 2, normal, angle 360, angle 180, clr, ilr, detrend, weight 2, group (the layers count as one), skip, use, or none (no automatic transform). * stands for any text in a name, and ; for a new line.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Leave spikes as they are</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>By default, far outliers are limited so that they neither take a class nor flatten the rest. They still stand out in the distance output.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Random seed</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The same inputs and seed always give the same classes, numbers and colours.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cells to fit on</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The fit uses up to this many cells, spread over the whole area. It then applies to all.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Method</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The method that the number is for. IW takes the variant, and the others the scaling.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Sphered K-means</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>IW k-means++</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Gaussian mixture</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Fewest classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The first number to try.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Most classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The last number to try.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Spatial context (0 for none)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Classifies each cell with the ground around it, which gives units instead of speckle. 0.5 keeps more detail, and 2 generalises further. 0 takes each cell alone, as the papers do.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Scale of the context, in map units (0 chooses it)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The radius over which each layer's level and texture are measured. Bodies much narrower than twice this merge into their surroundings.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Scaling</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Sphering removes the layers' units and the correlation between them, so that near-duplicate layers do not count twice. The others only rescale each layer.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Sphere, damping directions that are noise</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Sphere, keeping every direction</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Z-score (mean and standard deviation)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Robust (median and interquartile range)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>None (layers are already comparable)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Variant</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Guarded bounds the weights, shares weight among correlated layers and ignores noise. As published follows the IW k-means++ paper, and can give one layer all the weight.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Guarded</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>As published</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Indices</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A row for each number tried.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Recommended number of classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Whether the data have clear clusters</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Find the number of classes (3D)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>UBC-GIF models, geoh5, XYZ or CSV block models, NetCDF, GOCAD voxets, ModEM models, or raster slices. Every property is used, on the finest of their meshes.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Find the number of classes (table)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Points, lines, polygons or a plain table, with a row for each sample.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Map known units (Kriging classifier)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Makes a geological map from a few outcrops of each unit.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Give points, lines or polygons with a field that names the unit. Near them the map follows them, and farther off it trusts the level and the texture of the layers. To correct the map, draw a polygon of the right unit and run again.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cells fade as the probability of their unit falls. Those unlike any outcrop are faintest, and the novelty output maps them.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The log and the report give the accuracy among the outcrops and far from them, beside that of taking the nearest outcrop, and say which layers mattered. "Suggest places to visit" then finds where one more outcrop would help most.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Outcrops</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Points, lines or polygons of known units, in any CRS. Where they overlap, the smaller one counts. A selection can be used.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Class field</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Names that differ only in case or spaces are one class. Blanks are left out.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>More outcrops, or corrections</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Further layers of any geometry, each with a class field of the same name.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Go by the layers alone</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Position is not used, and labelled cells are classified like any other. This shows where the layers disagree with a geological map.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Opacity of doubtful cells (%)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Opacity rises evenly from this at a probability of 0 to solid at 1. Cells unlike any training sample get this too. 100 turns the fade off.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Mapped units</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The fitted model as JSON, for classifying another area in the same way.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cross-validated accuracy, 0 to 1</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Map known units (Kriging classifier, 3D)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Maps the units that were logged in drill holes through a 3D model.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Near the holes the result follows them, and farther off it trusts the properties. Accuracy is measured on whole holes that were held out of training.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Give inversion results such as density and resistivity, in any of the usual formats and on any meshes. Air and padding cells are left out, and the rest count by their volume.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>To step through the levels, turn on View ▸ Data Filtering ▸ Elevation Controller. The classes can also go back to the inversion software in its own format, or on to ParaView.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Logged points</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Points along drill holes, or outcrops: a layer of points, or a table with fields x, y and z. Points with no elevation or depth are at the surface.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Elevation field</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Left blank, it is the points' Z, or a field called z, elevation or RL.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Depth field</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Or the vertical depth below the ground.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Group field, such as the well</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Rows of one well, hole or site are alike, so they are held out together when accuracy is measured. Left blank, a field with such a name is used. "none" uses no field.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Mapped units in 3D</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Classify seismic noise</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Tells what each 24 s of a record sounds like, and when it is unlike anything known.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Novelty over 1 marks a window that fits none of the model's classes. The report's timeline shows when a station stops sounding like itself.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>With the stations' coordinates, the windows are points. Play them with View &gt; Panels &gt; Temporal Controller.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Folder of records</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>miniSEED or SAC files, or text with one value on each line. Subfolders are read.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Or single files</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Records to read as well as, or instead of, the folder.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A model saved by "Train a noise fingerprint".</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Stations</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Points with a field "station", or a table. The fields "station", "longitude" and "latitude". SAC headers serve without it.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Channels</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Codes such as EHZ, or patterns such as HH? or *, between commas. If empty, a station's vertical channels are used, or all if it has none.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Sampling rate of text files (Hz)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>For files of one value per line whose heading has no line like "sample rate = 100 Hz".</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Start of text files (UTC)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>As 2009-03-28 03:20:00, for files of one value per line whose heading has no such time.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Noise windows</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A row for each window, with its time, station, class, probability and novelty.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Number of windows</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Number of novel windows</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Map known units (Kriging classifier, table)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Learns classes from labelled samples, and gives every row of a table their probabilities.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The labelled samples are another table with the same fields, in the same units, or the rows of the input that already have a class: for those, choose the input again.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The log and the report give the accuracy on whole wells or sites that were held out of training, and say which fields mattered. A row with gaps is classified from the values that it has. One with a novelty over 1 is unlike any labelled sample.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Labelled samples (may be the input itself)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Its fields are matched to the input's by name. To learn from the rows of the input that have a class, choose the input again; a script can leave it out.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Class field (choose the labelled samples first)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The field of the labelled samples, or else of the input, that names the class. Names that differ only in case or spaces are one class.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Spatial context down holes (0 for none)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Where the table has a hole and a depth, each row is classified with those above and below it, which gives beds instead of speckle. 0.5 keeps more detail, and 2 generalises further.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Normalise each well</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Shifts and stretches each field so that its 10th and 90th percentiles are the same in every hole. It removes differences between tools, and real ones too, so use it only on wells that cross the same rocks.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Mapped units of samples</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Compare with known geology</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Measures how well a map of classes agrees with mapped units, outcrops or another map.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Give the known geology as polygons or points with a field that names the unit, or as a raster of units. Any CRS or grid will do. Each cell takes the unit at its centre, and each point counts once. Names that differ only in case or spaces are one unit.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The classes may be a 3D model. A surface map is then compared with the top rock cell of each column, and drill-hole points that have a Z or an elevation field with the cells that hold them. That field is among the advanced parameters.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The table and the log give the confusion matrix, as counts and as shares, and the pairing of one class with one unit that gets the most right, with its accuracy.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The adjusted Rand index and adjusted mutual information need no pairing. Both are 1 for the same map and about 0 for chance. Disagreement is not always error: it may show where the geological map deserves another look.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Ask for the renamed classes to get a copy of the map whose legend names each class after its commonest unit.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A raster of classes numbered from 1, made here or by other software, or a 3D model.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Classes (in place of the result)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Known geology</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Polygons, points, or a table with x, y and z in the classes' CRS. Where polygons overlap, the smaller one counts.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Unit field</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The field that names each feature's unit. Features with a blank are left out.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Or another result, or geology as a raster</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Whole numbers on any grid, named as in its legend. It is never interpolated.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Elevation field, for a 3D model</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Each point's elevation, in place of its Z. In metres, or in feet if the model is.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Or depth field, for depth slices</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Each point's depth, for a 3D model whose levels are depths below the ground.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Confusion matrix</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A row per class, with its count and shares in every unit.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Renamed classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A copy of the classes, each named after its commonest unit.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Disagreement</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A map: 1 where class and unit are each other's commonest, 2 where only one is the other's, so that one map divides what the other joins, and 3 where they disagree.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Accuracy of the best match, 0 to 1</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Adjusted Rand index</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Adjusted mutual information</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Derive grids that follow the rocks</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>1. Prepare rasters (optional)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Makes the grids that are worth clustering from magnetics, gravity and radiometrics.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>rtp reduces to the pole, which puts magnetic anomalies over their sources. vd is the vertical derivative, thd the total horizontal derivative, tilt the tilt angle, and as the analytic signal. up N continues upwards by N metres, and residual N is what that removes.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>smooth N and texture N give the local mean and roughness of any layer, and Th/K divides two layers. keep copies a layer as it is.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Each filter gives one band, and acts on the original layer. To filter a filter's result, write "rtp then vd". Holes and ragged edges need no preparation.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The grids to filter. Every band is a layer.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Filters (such as  rtp, up 200, vd)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A band for each of: rtp, vd, thd, tilt, as, up N, residual N, smooth N, texture N, keep, and ratios such as Th/K. N is in metres. Each acts on the original layer, unless chained as in "rtp then vd". Name the layer as in "TMI: rtp, vd; Gravity: residual 5000".</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Inclination, for rtp</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Of the Earth's field when the survey was flown, in degrees. It is positive downwards, so negative south of the magnetic equator.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Declination, for rtp</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Of the Earth's field when the survey was flown, in degrees east of grid north.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Derived grids</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A named band for each filter, in order.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Desurvey drill holes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Places each interval of a set of drill holes in space, by minimum curvature.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Give the tables as they came. Their fields are found by their headings, the sign of dip is worked out, and the log names the holes that have gaps, overlaps or no collar.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The result is a point at the middle of each interval. It can be clustered, train a 3D classification, be compared with a 3D model, and be drawn on a section.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Collars</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A row for each hole: its name, easting, northing and elevation.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Surveys</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A row for each reading: hole, depth, azimuth and dip. A hole without any takes the azimuth and dip of its collar, or else is vertical.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Assays or logs: hole, from and to, or hole and depth.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>CRS of the collars</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>For a plain table. A layer of points has its own.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Unit of depths</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>As stated, it is that of a heading such as "From (ft)", or else that of the collars.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>As stated</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>US survey feet</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Unit of the collars' coordinates</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The result is in this unit. As stated, it is that of their CRS or their headings.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Dips</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Worked out, the sign that most holes have is down. Choose it if most were drilled upward.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Work it out</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Negative is down</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Positive is down</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>From the vertical: 0 is down</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>In any of the tables. Left blank, it is found by its heading.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Field of the easting</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Left blank, it is found by its heading.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Field of the northing</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Field of the elevation</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Field of the depth of each reading</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>In the surveys. Left blank, it is found by its heading.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Field of the azimuth</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Field of the dip</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Field of the top of each interval</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Field of the base of each interval</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Placed intervals</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Every row and field of the intervals, with its middle in x, y and z.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Export for QField or Google Earth</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>4. Share the map</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Writes a map's units, contacts and targets as one styled file, to take into the field.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A GeoPackage holds its colours and labels, so it opens styled in QField or QGIS with no other file. A KMZ opens coloured in Google Earth. Both have your names and notes.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Targets are the places that fit no class, each with its rank and reason. They need the layers that the map was made from, and are left out with a warning if those are gone.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A map of classes, with the names and colours in its legend.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Minimum mappable area (km²; 25 cells if not set)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Smaller patches join their neighbours, and 0 keeps them all. A hectare is 0.01 km². For a raster without a CRS it is in square map units.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Number of targets</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The places that fit no class, as Rank anomalies finds them by default. 0 gives none.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Opacity of the units (%)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Below 100, imagery shows through them.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Field map</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A GeoPackage (.gpkg) for QField or QGIS, or a KMZ (.kmz) for Google Earth.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cluster for probabilities (Gaussian mixture)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Groups cells into classes that each have their own spread, and gives their probabilities.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Use it when cross-plots show elongated clouds, or tight ones beside broad ones, which K-means would cut in two. It can also map each class's probability, and the entropy, which is high where several classes are likely.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cells fade where another class is nearly as likely as their own. Cells that lack data are left clear.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Each legend row gives a class's character and share. Its medians in field units are in the log, and in the layer's raster attribute table.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Earlier result, to run again</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Its data, masks and transforms are used unless you give others, and the classes that match keep its numbers, colours and names.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Number of classes (0 chooses it)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>With 0, every number from 2 to 12 is tried and the best stable one used.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Replicates</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>How many different starts are tried. The best is kept.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Distance for the silhouette</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Euclidean is the usual definition. Squared Euclidean gives larger values, and is MATLAB's default.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Euclidean</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Squared Euclidean (as in MATLAB)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>How opaque a cell is where two classes are equally likely. 100 turns the fade off.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Certainty from which cells are solid (0 for the usual)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>With spatial context it is the silhouette, usually 0.25. Without, it is the probability of a cell's class less that of the next most likely, usually 0.5.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Shape of the classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The simpler shapes need fewer cells. The last two refer to the layers after scaling.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Each its own shape and orientation</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>One shape for all</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Each its own shape, along the layers</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Round, each its own size</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Gaussian mixture classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cluster for probabilities (Gaussian mixture, 3D)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Gaussian mixture classes in 3D</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cluster for probabilities (Gaussian mixture, table)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Groups samples into classes that each have their own spread, with probabilities.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Use it when cross-plots show elongated clouds, or tight ones beside broad ones.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Give any vector layer or table, such as assays or logs. Numbers may be held as text, and ratios such as Zr/Nb can be added. The result is a copy with each row's class.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A row with gaps is classified from the values that it has. One with too few is kept, and left unclassified.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Where the table has a hole and a depth, intervals count by their length, each row is classified with its neighbours down the hole, and the report has strip logs.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Features fade where their class is in doubt.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Gaussian mixture classes of samples</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Group classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Groups the nodes of a self-organising map into facies, or merges classes.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>List the groups by the numbers in the legend, one per line: "1-4, 13-16: fluid". The name is optional. Listed groups are numbered in the order given; classes that you leave out follow, each as a class of its own.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>With no list, the most alike are merged by Ward's method. The log gives the result as a list, which you can copy, name, adjust and run again.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>No boundary moves: a group is exactly the cells of its members. Cells fade where they lie between groups.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A map or a 3D model. Nothing else is needed.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Only without a result, or if its own cannot be found.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>In place of a result: a saved model, fitted on those data.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Groups, such as 1-4, 13-16: fluid (empty groups automatically)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>One group per line, or between semicolons: class or node numbers, then a colon and a name if you want one. Classes that are not listed stay classes of their own.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Number of automatic groups (0 chooses it)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Used when no groups are listed. With 0, the number from 2 to 12 with the best mean silhouette is taken.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Draw every cell solid</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Turns the fade off. It is off anyway while a SOM has nodes in no group.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Grouped classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>New model</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The model with its new classes, for "Reuse a saved model" or a further revision.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Group classes (table)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The output of a tool for tables. Nothing else is needed.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Only without a result, or if its own cannot be found. Points, lines, polygons or a plain table, with a row for each sample.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Import Geosoft grid</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Turns a Geosoft (Oasis montaj) .grd file, which QGIS cannot open, into a raster layer.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The result is a GeoTIFF in the grid's real units, with dummies as no data. Nothing is resampled: each cell is centred on its node, and a rotated grid stays rotated. Plain and compressed grids of every number type are read. Colour grids are pictures, and are not.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Keep the .grd.xml file beside the grid, since the CRS is read from it. The log says which CRS was found, or why there is none.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The layer is named after the grid, and that name appears in the legends of maps made from it. To import a whole delivery, use Run as Batch Process.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Geosoft grid</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The .grd file. Surfer and netCDF grids with that ending open in QGIS as they are.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>CRS, if not that of the .grd.xml</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The CRS that the grid's coordinates are in, for when the .grd.xml file is missing or wrong. It is assigned: the grid is not reprojected.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Imported grid</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A GeoTIFF, with a colour ramp in a .qml file beside it.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Install required packages</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Set-up</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Adds the Python packages that LithoCluster needs to your profile.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Folder of wheels, to install without internet</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Leave this empty to download. With a folder, nothing is downloaded.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Also segyio, to read SEG-Y</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>For seismic attributes.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Also obspy, to read waveforms</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>For the noise fingerprint.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Also torch, for the noise fingerprint's CNN</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>torch is a large download, and on Linux it takes several GB.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Also lasio, to read LAS well logs</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>For the table tools.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Also h5py, to read geoh5</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>For the 3D tools.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Package folder</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cluster with learnt weights (IW k-means++)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Groups cells into classes, and learns how much each layer helps to separate them.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Use it when some layers may be noise or may repeat others. The log gives each layer's weight, and compares the result with plain K-means. With 0 classes, the number is chosen from gaps in the data and the Davies-Bouldin index.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cells fade where their silhouette is low: they lie between classes, so their class is in doubt. Cells that lack data are left clear.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>How opaque a cell is at silhouette 0 and below. 100 turns the fade off.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Silhouette from which cells are solid (0 for the usual)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>That is 0.25 with spatial context (less in strong speckle), and 0.5 without. Give the same number to maps that are to be compared.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>IW k-means++ classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Weight of each layer, as JSON</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cluster with learnt weights (IW k-means++, 3D)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>IW k-means++ classes in 3D</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cluster with learnt weights (IW k-means++, table)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Groups samples into classes, and learns how much each field helps to separate them.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Use it when some fields may be noise or may repeat others. The log gives their weights.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>IW k-means++ classes of samples</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cluster for a first map (Sphered K-means)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Groups the cells of several grids into classes with a similar signature.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Start here: choose the layers and run. Sphering puts them on one scale and removes their correlation, so their units do not matter. With 0 classes, the number is chosen from gaps in the data and the mean silhouette.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Mini-batch</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Refine the centres on small random batches of the sample. It is quicker with very large samples or many classes, and slightly less exact.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>K-means classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cluster for a first map (Sphered K-means, 3D)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>K-means classes in 3D</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cluster for a first map (Sphered K-means, table)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Groups samples into classes with a similar signature.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>K-means classes of samples</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Map known units (Learning vector quantisation)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Learns classes from labelled points or polygons, and maps them over the whole survey.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Give outcrops, mapped units or areas that you have drawn, with a field that names the class. Several polygons of each class, far apart, teach more than one large one.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The log and the report give the accuracy on whole polygons or blocks that were held out of training. Neighbouring cells are alike, so testing on them would flatter the map.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cells fade where another class is nearly as close. Every cell gets one of your classes, even where the rock is none of them: the distance output shows such places.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Labelled points or polygons</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>In any CRS. Where polygons overlap, the smaller one counts. A selection can be used.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The rule by which prototypes move. Compare them by the cross-validated accuracy.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>LVQ1 (moves the nearest prototype)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>OLVQ1 (a learning rate for each prototype)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>LVQ2.1 (then sharpens the boundaries)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>LVQ3 (then sharpens the boundaries, and keeps prototypes in their classes)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Prototypes per class</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>More follow a class of complex shape, and need more samples. Small classes get fewer.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Epochs</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>How many times the training samples are shown. An epoch shows up to 2,000.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>By default, a difference counts for more where samples of one class agree closely.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Allow for the spread and correlation within classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Z-score (every layer counts alike)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Folds for cross-validation</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Each fold is held out in turn, to measure accuracy and to set the limits of characters.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Share of its own samples that a class accepts (%)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A sample shows a further character if it fits as well as this share of that class's own.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Opacity of doubtful samples (%)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>How opaque a sample or cell is at confidence 0. 100 turns the fade off.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Confidence from which samples are solid</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The scale is fixed, so that maps can be compared.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>LVQ classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Map known units (Learning vector quantisation, table)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Learns classes from labelled samples, and gives one to every row of a table.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The labelled samples are another table with the same fields, in the same units, or the rows of the input that already have a class: for those, choose the input again. For basalts, a preset in the advanced parameters has the usual elements and ratios.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Each row also gets its characters: every class whose own samples it resembles. It may have one, several, as a mixture does, or none.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The log and the report give the accuracy on samples that were held out of training. A row with gaps is classified from the values that it has.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>LVQ classes of samples</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Map sheet</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Lays out a map for print in one step, as a layout that you can edit or as a PDF.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The sheet has labelled units on shaded relief, their contacts, a legend with your names and notes, a grid, a round scale, a north arrow, and a note of the data and method.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The layout is under Project ▸ Layouts. Its layers are in a group of their own, and are saved inside the project. After changing the result, run this again for a new layout.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Title</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>By default, the name of the result.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Credit</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Added to the notes: who made the map, for whom, and who owns the data.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Paper</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>It is turned whichever way shows the map larger.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A4</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A3</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A2</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A1</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A0</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Show doubt as pale colour</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Otherwise every unit is solid, as on a geological map.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>DEM for shaded relief</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>By default, a DEM that the map was made with. Without one, the colours are flat.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Minimum mappable area (km²; to suit the paper if not set)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Add a layout to the project</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>It never replaces an earlier layout.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Sheet</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The sheet as a PDF, or as a PNG picture.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Name of the layout</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Name classes from rock properties</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Ranks the units that each class could be, from a table of their ranges of density, resistivity or any other layer of the map.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The table has a row per unit: its name, then a column per layer, headed by the layer's name. Case and units in brackets are ignored, and values are not converted. Write a range as 2.61–2.69 or &gt;100, or use two columns such as "density min" and "density max". A blank allows any value. The log shows each range as it was read.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A unit fits if the class's median lies in every range given for it. Units that fit tie for first place. The others follow by how far outside they are, in logarithm where the ranges span decades. If none fits, the verdict is "no unit fits".</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Ask for the renamed classes to get a copy of the map with the verdicts in its legend.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A map, 3D model or table made by LithoCluster, which holds each class's medians.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Units and their ranges</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A CSV file, spreadsheet or other table, with a row per unit and a column per layer.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Candidate units</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A row per class and unit, best first, with the properties that do not fit.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A copy of a raster's classes, each named after the units that fit it.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Classes to polygons and contacts</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Turns a class raster into named, coloured polygons and the contact lines between them.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A patch below the minimum mappable area joins its largest neighbour, so speckle goes and no holes are left. A small island surrounded by no data has no neighbour, and stays. So does a long oblique dyke, even where its cells touch only at corners.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Each polygon has its class, name, area, purity (the percentage that was of this class before small patches joined it) and mean opacity. Give the silhouette raster of the same run to get its mean silhouette too: that cannot be recovered from the opacity.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Each contact is drawn once, with the classes on its two sides and its length. The edge of the survey is not a contact. Lay the contacts over an input grid to see which of its features they follow.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Lines are smooth curves within about a cell of the cells' edges. Neighbours share them, and each polygon keeps its area. Classes of one name are one unit.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The limits are 100,000,000 cells and 250,000 polygons.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A class raster: whole numbers from 1 in its first band. The polygons take the colours and names in its legend.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The silhouette raster of the run that made the classes. Without it, the silhouette field is empty.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Follow the exact edges of cells</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Draws polygons and contacts in steps, along the edges of cells. Otherwise they are smooth curves that enclose the same areas.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Units</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>One polygon per patch. A GeoPackage keeps the style inside the file.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Contacts</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The boundaries between classes, as dark lines with a white casing.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Prepare stack to check or export</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Writes the layers as one raster, aligned and transformed as they would be clustered.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Use it to check what a transform or the sphering does, or to hand a clean stack to another tool. The clustering tools do all of this themselves, so they do not need it.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The grids to prepare. Every band is used.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Keep leaves each layer in its own units. The others give the features that the clustering tools would measure distance in, weights included.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Keep each layer's units</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Prepared stack</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A named band per layer, and a cosine and a sine band per angle.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cluster profiles</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Groups survey campaigns, or drill holes, by the shape of their depth profiles.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>For repeated casts, choose the date and the station: all of a campaign's stations are judged together. For drill-hole logs, choose the hole as the station, and no date.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Values are averaged in depth bins, and gaps are allowed. The report shows each state's profiles, and when it occurs.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Variables</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The measurements, such as temperature and salinity.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Number of states (0 chooses it)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>With 0, numbers from 2 to 12 are tried and the best stable one used.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Height of a depth bin (0 chooses it)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>With 0 it is 1 m; more for logs over 100 m or samples further apart, less for short cores.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Depth to start from (-1 chooses it)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>With -1, campaigns lose their top 2 m, which follow the day's weather, unless most rows lie there. Holes lose nothing.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Take skewed variables in logarithm</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Otherwise the few richest samples of an assay decide the states.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The same table and seed always give the same states, numbers and colours.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The states as JSON, for classifying later campaigns.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Number of states</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Write a report</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Writes one HTML page on a map, a 3D model or a table, with your names, colours and notes.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>It opens with what a client needs: your title and remarks, the date, the CRS, any doubt, the map and its legend. The technical detail follows. The page works offline and on a phone. For a PDF, print it from a browser.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Give known geology to add how well the classes agree with it.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The result's layers are read again, so they must be where they were, or in the project under the same names.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A map, 3D model or table made by LithoCluster, with the legend that it has now.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>By default, such as "Map of 6 classes".</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Under the title: who made the report, and for whom.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Remarks</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Your summary, which opens the page.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Units of the layers</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>For layers whose files state none, as in "K = %, Th = ppm". Values are not converted.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>For a table, its field of known units</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The classes are compared with this field.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Section through a 3D model</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Draws a vertical section through a 3D model, along a line that may bend.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Its x is the distance along the ground from the line's start, A, and its y is elevation. It has no CRS, so it does not lie on the map: use Zoom to Layer on the axes, or give it a map view or a layout map of its own.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Line</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>One line, in any CRS. From a layer of several, use a selection, or iterate over the layer to get a section for each.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Drill holes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Desurveyed intervals. The parts of holes that are near the line are drawn.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The field of the intervals by which holes are coloured, such as the logged rock.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The section's y is elevation times this. The axes are labelled with true elevations.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Greatest distance of holes from the line (0 chooses it)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>In the model's unit. By default it is a twentieth of the section's length.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The ground, in any CRS. Depth slices hang from it; rock above it is left out.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Section</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The classes in band 1, and their opacity in band 2.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A frame labelled with distance, elevation and the line's bends, and the ground.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Holes on the section</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A line for each run of one unit, with its hole and offset.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Length of the line</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Find similar cells</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Maps how like chosen points or polygons, such as a known deposit, every cell is.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A cell at 99 is more like the targets than 99% of the area is. Some cells always rank highest, so read the distances in the legend too: they are in standard deviations, and the nearer 0, the closer the match.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Targets may be of several kinds: each cell is compared with the one that it is most like. A polygon stands for the main signatures inside it, so it averages out noise, and a thin rim of host rock does not count.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Choose only layers that bear on what you seek, or weight them in the transforms.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The grids to compare, with any cell size, extent or CRS.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A map, in place of its layers, masks and transforms.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Targets</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Points or polygons on what you want more of, in any CRS. A selection can be used.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Similarity</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>From 0 to 100: a cell at 99 is more like the targets than 99% of the area is.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Distance to the targets</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>How far each cell is from the target that it is most like, in standard deviations.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Slice a 3D model</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Maps the classes of a 3D model at a depth below the ground, or at an elevation.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Depth 0 with no DEM gives the top rock cell of each column: the model's own geological map. If the model was cut off below the ground, give a DEM to get true depths.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The result is an ordinary class raster, which can be compared with known geology or turned into polygons.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Slice by</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A depth follows the ground: the DEM if one is given, or else the top of the model's rock. An elevation is level.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Depth below the ground</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Elevation</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Depth or elevation</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>In the model's vertical unit, which its band names give. Depth is positive downward. Elevation is negative below sea level.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The ground, in any CRS. Depth is measured from it; rock above it is left out.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Slice</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cluster for gradual change (Self-organising map)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Gives each cell one of many nodes, coloured so that similar cells look alike.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Use it to see gradual change and fine detail that a few classes would hide. The nodes lie on a hexagonal lattice: red rises across it and green up it. Blue is the U-matrix, which is high where neighbouring nodes differ most, as at contacts and anomalies.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Each legend row gives a node's character and share. Its medians in field units are in the layer's raster attribute table.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Columns of nodes (0 derives it)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>With both sides at 0 the map has about 120 nodes, shaped by the ratio of the first two principal variances.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Rows of nodes (0 derives it)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>With only one side at 0, it follows from the other by the same ratio.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Trainer</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Batch moves all nodes at once and is much faster. Online presents one cell at a time.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Batch</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Online (MiniSom)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Training epochs</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Passes of the batch trainer, or rounds of 1,000 cells for the online one.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Start of the nodes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The principal plane gives like colours on every run. From a random start, each seed turns or mirrors the map and its colours.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>On the principal plane</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>At random</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Shrink the neighbourhood to the winner alone</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>In the last fifth of training a cell moves only its own node. Nodes fit the cells more closely, and the map is less smooth.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>SOM nodes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cluster for gradual change (Self-organising map, 3D)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>SOM nodes in 3D</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cluster for gradual change (Self-organising map, table)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Gives each sample one of many nodes, coloured so that similar samples look alike.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Use it to see gradual change that a few classes would hide.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>SOM nodes of samples</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Soundings to intervals</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Turns inverted soundings, such as those of airborne EM, into intervals of vertical holes.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Give an ASEG-GDF2 file, an Aarhus Workbench export or any table. Each sounding is a row with numbered columns for its layers, or has a row for each layer.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cluster the result with one of the tools for tables. Its report then has a section along each line.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Soundings</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A row for each sounding, with numbered columns for its layers, or a row for each layer.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>CRS of the soundings</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Properties, between commas</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Their names without the layers' numbers, such as "RHO_I". Left blank, resistivity or conductivity is taken, with any chargeability, susceptibility, density or velocity.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Keep layers below the depth of investigation</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The data say little of them, so they are left out where the file gives that depth.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Field of the line</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>That of the ground. Left blank, it is found by its heading.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A row for each layer: line, sounding, from, to, its properties, x, y and z.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Subdivide a class</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Splits one class into parts, and leaves the rest of the map as it is.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Use it to look for phases or alteration within one unit, which asking for more classes would not do without redrawing the others. No cell enters or leaves the class.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The largest part keeps the class's number and colour, and the others are added at the end of the legend. Each is named for how it differs from the rest of the class. Parts that are pale all over are a gradation, not separate rocks.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Class to subdivide</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Its number in the legend of the model's map.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Number of parts (0 chooses it)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>With 0, the number is chosen as it is for K-means, from the cells of this class alone.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The same inputs and seed always give the same parts.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Subdivided classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Subdivide a class (table)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Train a noise fingerprint</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Learns what the background noise of each volcano, or each station, sounds like.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Choose a folder that has a subfolder of miniSEED or SAC files for each class. Or take each station as a class, or give a table of labels.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The report tells how often the network is right on windows that it did not learn from. Save the model for "Classify seismic noise".</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>What names a record's class, unless there is a table of labels.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>One for each folder</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>One for each station</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Most training windows</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Shared evenly among classes and their channels, and spread evenly through time.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Table of labels</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A table with the fields "class", and "file" or "station". With "start" and "end" in UTC, a row labels only that period.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Folder of transient events</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Records of single earthquakes or explosions, each at least 24 s long. They become a class of their own.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Network</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The MLP trains in seconds. The CNN takes minutes, and tells similar sources apart better.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>MLP on 80 features (quick)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>1D CNN on the waveform (needs torch)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Folds</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>What is held out to test the network. Time blocks test it on other times at the same stations, and stations test it at a new site. Shuffled windows overlap those that it learned from, so their scores are too high.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>By time block</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>By station</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Shuffled (optimistic)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Number of folds</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The network is trained once more than this.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Passes over the windows. 0 chooses by their number.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Highest frequency (Hz)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>0 uses the band that every record has: up to 0.4 times the lowest sampling rate. Lower it to classify records with a lower rate later.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Filter out frequencies below 0.5 Hz</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Removes the ocean's microseism, which follows the weather. Turn it off if the sources differ there. The model keeps the choice, and new records are read in the same way.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The same seed gives the same model.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The fingerprint as JSON, for classifying new records.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Share of held-out windows right</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Suggest places to visit</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Ranks the places where one more outcrop would improve a map most.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Give the result of "Map known units (Kriging classifier)". A place ranks high if the map is in doubt there and all around, and no outcrop or higher rank is near.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Each point has its rank, the unit now mapped there, and its doubt: the chance that this is wrong. The tool does not know where rock is exposed, so use the area for that.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A map made from outcrops, with its .model.json file beside it.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Area to visit</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Polygons, such as a tenement or a buffer along the roads. By default it is the whole map.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Number of places</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Any leading part of the list is well spread too, so you can stop early.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Places to visit</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Points labelled by rank.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Adds the Python packages that LithoCluster needs and this QGIS lacks (scikit-learn, MiniSom and what they depend on) to your user profile. It downloads about 50 MB and needs no administrator rights. The packages that came with QGIS stay as they are, and the tools work at once, with no restart.

&lt;b&gt;Without internet&lt;/b&gt;, run these two commands on a connected computer that has Python (for Linux or macOS, one of the same kind), copy the folder &lt;i&gt;wheels&lt;/i&gt; to this one, and choose it as the folder of wheels:

&lt;code&gt;python -m pip wheel --no-deps -w wheels minisom&lt;/code&gt;

&lt;code&gt;{download}&lt;/code&gt;

For a seismic tool, add its package's name to the second command, and tick it here.

To remove the packages, close QGIS and delete the folder &lt;i&gt;lithocluster&lt;/i&gt; at the top of the profile (Settings, User Profiles, Open Active Profile Folder).</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Backdrop of {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The legend starts on the next page.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Full colour marks ground that clearly belongs to its unit. Pale ground fits another unit almost as well, so rely on it less.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Where the legend is</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Subtitle</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Clear</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Doubtful</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Fade</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Meaning of the fade</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Map sheet: {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Note {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Contact, inferred from the data</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Units (share of the map)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Legend</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Map</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Grid</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Scale 1:{} at full size</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Scale bar</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>North arrow</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Scale</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>map units</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The coordinates have no stated system.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>a custom system</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Drawn in an equal-area projection centred on the map.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The arrow points to true north.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Grid: {}, in {}.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Relief</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Doubt</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>This survey is invented. Faded cells are doubtful; the legend names each class.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Demo survey</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Clustering the demo survey</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Demo classes (K-means)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The demo's class map will appear once you install.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Making the demo survey</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The demo could not be made. {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Open Demo Survey</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Class Explorer</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Example Models</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Manual</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Open in Model Designer</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Close</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>{} about {:.2f}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Its class's median and middle half (bar)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>This cell (dot): {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Runner-up: {} · {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Show All</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>{} of the whole</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Median (middle half), bar by bar:</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Rename</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Change Colour…</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Hide</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Isolate</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>, mean silhouette {:.2f}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Colour of Class {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The classes of a table or of polygons are in the layer's own style. To rename, recolour or hide them, open Layer Properties ▸ Symbology.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Select a map of classes in the Layers panel to explore it.

To make one, choose a tool or Open Demo Survey in Plugins ▸ LithoCluster.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Reading…</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Save as Facies</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>No map of facies</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>It was removed. Save a facies to make another.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>This cell cannot be read</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>the last step</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Undo</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The layer "{}" has that file open. Choose another name.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Saved.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Redo</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Done: {}.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Undone: {}.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Save as {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cancelled.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Redone: {}.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The step failed, and the map is as it was: {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Facies {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Nothing was saved.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>{}: {} facies</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The facies were saved as "{}".</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Note</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Select a class to add a note</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Note on class {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The note is not saved yet. {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Show Alone</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Other layers mix with this map.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>This layer is switched off.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Switches off:</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Make or correct a map by painting units on it</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The map is still being saved. Cancel that?</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Paint Units</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Stop Painting</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Click the map, or drag around an area, to give it the chosen unit</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Saving the painted map</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Saving…</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Paint</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Erase</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Rub out strokes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Double-click a unit to change its colour</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>New unit</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Add the unit</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Lower it to see the layers under the map</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Save Map…</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Save Map</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Opacity</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Type the name of a unit.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Type the name of a unit, and add it, before you paint.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Paint two units before you save.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>That is outside the area of the map's CRS.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Saved as "{}", with its strokes.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Agrees with {} of the strokes and outcrops when they are held out.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Not yet tested.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Mapping…</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Pick a unit, then click or draw on the map. A map needs two units.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>To test the map, paint these in more places: {}.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Far from the rest: {}.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>"{}" has lost its field "{}".</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>None: choose the layers</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Its layers, masks and transforms are used.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>A new layer</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Strokes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Start from its named classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Start Painting</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Rename some of its classes first.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Choose a map, or tick the layers to paint on.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Choose the field that names each outcrop's unit.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>"{}" has too many values to be a unit.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Start from the map</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Paint {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The strokes cannot be saved: {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The layer "{}" cannot be edited.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Drag around an area of the map to light up its points</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Kind of plot</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>From Map</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Clear the selection</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Drag around points to light up their cells on the map.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Plots are for maps, and this is a 3D model.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cross-plot</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Log</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Compress long tails. It also works with negative values.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cells lit: {:,} ({} of the map)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>K-Th-U ternary</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Ternary</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Left</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Right</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Points from the outline: {:,}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>{} in {} · {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Inspect</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Click the map to inspect a cell</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Show only the selection</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Show all classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Plots</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>No class here</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Click a cell of this layer.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Plot</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Runs Side by Side</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Map Where They Disagree…</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Top of the rock</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Depth {} to {} {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Elevation {} to {} {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Fade to white</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Doubtful cells turn pale instead of clear</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Level</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Move right to go down</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Hide below</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>off</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>How much cells of low {} fade</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Hide cells whose {} is below this</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Facies name</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Make a map in which the selected nodes are one class</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Show the map of facies</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Start a new set of facies. The saved maps stay.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Nodes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Colour key</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>U-matrix: distance to neighbours</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Click, drag or Ctrl-click to select.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Saved: {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Median {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>{:,} nodes, {} of the map</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Node {}, {} of the map</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Left for broad units, right for fine detail. Spatial context is now {:g}.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Preview the map with another number of classes</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Make the whole map like this</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Preview: still fitting, so classes may change…</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>usual</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Preview.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Apply</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cancel</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Detail</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>cells</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Your merges and splits are not repeated.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>No class matches {}.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>new class</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>very low</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>low</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>medium</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>high</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>very high</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>{} to {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>{}: no value</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Map {} classes, with spatial context {:g}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Select a class to give it one of these</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Merge</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Select two or more classes to merge them</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Split</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Select one class to split it</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Choose the Number for Me</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Stop this step</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>More</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Run Again with Other Layers…</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Show Runs Side by Side</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Save As…</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Save the Map As</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>GeoTIFF (*.tif)</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>This map is temporary. To keep it, use More ▸ Save As.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Merge classes {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Split class {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Names No Longer on the Map</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Not on this map: {}. They are kept under More.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Make Polygons…</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Give class {} this name and note:</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Into {} Parts</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Download them into your profile. QGIS itself is not changed.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Use a folder of wheels; see the help of "Install required packages".</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Installing packages for LithoCluster</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Installing the packages. You can go on working.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The packages are installed. Run the tool again.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Install</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Install from Folder…</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Folder of Wheels</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Cancelled. Nothing was installed.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>These Python packages are missing: {}.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The installation failed: {}</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Reading layers</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Double-click a cell to change it.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Choose the data above to see each layer here.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Virtual rasters are not previewed. The tool runs, with any transforms as text.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Shown after its transforms. As read: {:.4g} to {:.4g} {}. Missing: {}.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Text</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Show the transforms as a script gives them.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Name</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Unit</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Histogram</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Transform</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Weight</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>As Ratios</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Select rows to compare by their ratios (clr).</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>As One</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Select rows that count as one layer (group).</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Used</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>automatic</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>LithoCluster Manual</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Back</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Contents</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>Find on this page</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>"{}" does not come with the plugin.</source>
      <translation type="unfinished" />
    </message>
    <message>
      <source>The result could not be read: {}</source>
      <translation type="unfinished" />
    </message>
  </context>
</TS>